test_sources += files(
  'packaging_test.c',
)
