test_sources += files(
  'html_test.c',
  'json_writer_test.c',
)
