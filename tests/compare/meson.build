test_sources += files(
  'findings_test.c',
  'gate_test.c',
  'noise_test.c',
  'rules_test.c',
)
