test_sources += files(
  'oracle_test.c',
)
