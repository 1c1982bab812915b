test_sources += files(
  'address_space_test.c',
  'dates_test.c',
  'machine_test.c',
  'jit_capture_test.c',
  'jit_foreign_maps_test.c',
  'jit_test.c',
)
