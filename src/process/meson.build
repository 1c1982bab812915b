core_sources += files(
  'address_space.c',
  'machine.c',
  'mappings.c',
  'module_store.c',
  'dates.c',
  'jit.c',
  'jit_dump.c',
  'jit_files.c',
  'jit_map.c',
  'jit_ranges.c',
  'remapped_text.c',
  'runtime.c',
)
