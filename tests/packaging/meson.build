test_sources += files(
  'packaging_test.c',
  'skips_test.c',
)
