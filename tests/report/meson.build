test_sources += files(
  'html_test.c',
)
