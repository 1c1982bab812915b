test_sources += files(
  'archive_test.c',
  'debug_files_test.c',
  'find_binary_test.c',
  'verdict_test.c',
)
