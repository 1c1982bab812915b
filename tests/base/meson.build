test_sources += files(
  'containers_test.c',
  'cores_test.c',
  'parallel_test.c',
  'shared_table_test.c',
  'tree_test.c',
)
