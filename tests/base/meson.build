test_sources += files(
  'containers_test.c',
  'parallel_test.c',
  'tree_test.c',
)
