test_sources += files(
  'failures_test.c',
  'files_test.c',
  'filters_test.c',
  'inputs_test.c',
  'outputs_test.c',
  'released_test.c',
  'report_test.c',
  'scene.c',
  'script_test.c',
  'stacks_test.c',
  'stats_test.c',
  'check_test.c',
  'diff_test.c',
  'containers_test.c',
)

# A sanitizer reserves more address space than any cap allows.
if get_option('b_sanitize') == 'none'
  test_sources += files('memory_test.c')
endif
