test_sources += files(
  'check_test.c',
  'diff_test.c',
  'containers_test.c',
)
