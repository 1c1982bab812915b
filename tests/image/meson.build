test_sources += files(
  'archive_test.c',
  'debug_files_test.c',
  'elf_file_test.c',
  'find_binary_test.c',
  'specimen.c',
  'symbols_test.c',
)
