test_sources += files(
  'failures_test.c',
  'files_test.c',
  'outputs_test.c',
  'scene.c',
  'script_test.c',
  'stacks_test.c',
  'stats_test.c',
  'check_test.c',
  'diff_test.c',
  'containers_test.c',
)
