core_sources += files(
  'outcome.c',
  'call_check.c',
  'derive.c',
  'jit_frame.c',
  'memory.c',
  'module_code.c',
  'planted.c',
  'plt.c',
  'registers.c',
  'remark.c',
  'sample.c',
  'site_store.c',
  'skid.c',
  'tail_calls.c',
  'walk.c',
)
core_sources += files('../formats/perf.c')
