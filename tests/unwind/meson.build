test_sources += files(
  'donors_test.c',
  'unproven_test.c',
  'walk_test.c',
  'jit_leaf_test.c',
)
