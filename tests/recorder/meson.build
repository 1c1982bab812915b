test_sources += files(
  'real_perf_test.c',
  'stand_in_test.c',
)
