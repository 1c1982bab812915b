test_sources += files(
  'containers_test.c',
  'damage_test.c',
  'memory_test.c',
  'public_test.c',
  'quirks_test.c',
  'reading.c',
  'samples_test.c',
  'side_band_test.c',
)
