test_sources += files(
  'skid_test.c',
  'unproven_test.c',
  'walk_test.c',
  'jit_frame_arm_test.c',
  'jit_frame_test.c',
)
