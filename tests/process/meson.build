test_sources += files(
  'jit_test.c',
)
