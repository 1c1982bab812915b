test_sources += files(
  'walk_test.c',
)
