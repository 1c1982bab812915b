test_sources += files(
  'elf_file_test.c',
  'symbols_test.c',
)
