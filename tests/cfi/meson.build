test_sources += files(
  'entry_test.c',
  'expression_test.c',
  'interpreter_test.c',
  'oracle_test.c',
)
