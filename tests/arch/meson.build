test_sources += files(
  'aarch64_test.c',
  'arm_decode_test.c',
  'arm_recordings_test.c',
  'arm_support.c',
  'arm_test.c',
  'cfi_agreement_test.c',
  'shared_work_test.c',
  'x86_jit_test.c',
  'x86_test.c',
)
