core_sources += files(
  'outcome.c',
  'call_check.c',
  'derive.c',
  'jit_leaf.c',
  'memory.c',
  'module_code.c',
  'plt.c',
  'registers.c',
  'sample.c',
  'site_store.c',
  'walk.c',
  'donors.c',
)
