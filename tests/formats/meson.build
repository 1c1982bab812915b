test_sources += files(
  'folded_reader_test.c',
  'pprof_test.c',
)
