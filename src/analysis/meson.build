core_sources += files(
  'analysis.c',
  'callee.c',
  'calls.c',
  'entry_search.c',
  'epilogue.c',
  'explorer.c',
  'go.c',
  'outermost.c',
  'prologue.c',
  'saved_registers.c',
  'trail.c',
  'visits.c',
)
