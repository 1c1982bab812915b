test_sources += files(
  'advice_test.c',
  'filter_test.c',
  'forecast_test.c',
  'perf_command_test.c',
  'selection_test.c',
  'tally_test.c',
)
