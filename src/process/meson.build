core_sources += files(
  'address_space.c',
  'machine.c',
  'mappings.c',
  'module_store.c',
  'dates.c',
  'jit.c',
  'jit_dump.c',
  'jit_map.c',
  'jit_ranges.c',
  'runtime.c',
)
