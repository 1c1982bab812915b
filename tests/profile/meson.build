test_sources += files(
  'filter_test.c',
)
