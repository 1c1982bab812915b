core_sources += files(
  'entry.c',
  'expression.c',
  'index.c',
  'interpreter.c',
)
