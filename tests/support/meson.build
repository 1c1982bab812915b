test_sources += files(
  'support.c',
)
