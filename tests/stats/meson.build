test_sources += files(
  'advice_test.c',
  'forecast_test.c',
  'perf_command_test.c',
  'tally_test.c',
)
