test_sources += files(
  'donors_test.c',
  'selection_test.c',
  'timeline_test.c',
  'tracepoints_test.c',
)
