core_sources += files(
  'arena.c',
  'build_id.c',
  'error.c',
  'interner.c',
  'memory.c',
  'parallel.c',
  'table.c',
  'text.c',
  'tree.c',
)
