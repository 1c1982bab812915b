core_sources += files(
  'arena.c',
  'build_id.c',
  'cores.c',
  'error.c',
  'file_contents.c',
  'interner.c',
  'memory.c',
  'parallel.c',
  'shared_table.c',
  'table.c',
  'text.c',
  'tree.c',
)
