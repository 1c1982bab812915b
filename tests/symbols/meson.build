test_sources += files(
  'damaged_dwarf_test.c',
  'debug_formats_test.c',
  'demangle_test.c',
  'function_names_test.c',
  'named_program.c',
  'range_map_test.c',
  'symbolizer_test.c',
  'injected_lines_test.c',
  'kernel_test.c',
  'plt_test.c',
)
