test_sources += files(
  'donors_test.c',
  'unproven_test.c',
  'walk_test.c',
)
