test_sources += files(
  'tree_test.c',
  'containers_test.c',
)
