test_sources += files(
  'folded_reader_test.c',
  'folded_test.c',
  'perf_test.c',
  'pprof_test.c',
)
