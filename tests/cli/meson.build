test_sources += files(
  'containers_test.c',
)
