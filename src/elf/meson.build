core_sources += files(
  'alias.c',
  'compression.c',
  'elf_file.c',
  'elf_section.c',
  'go_functions.c',
  'implied_sections.c',
  'symbol_table.c',
)
