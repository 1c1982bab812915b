core_sources += files(
  'arena.c',
  'build_id.c',
  'error.c',
  'file_contents.c',
  'interner.c',
  'memory.c',
  'parallel.c',
  'table.c',
  'text.c',
  'tree.c',
)
