test_sources += files(
  'filter_test.c',
  'forecast_test.c',
  'selection_test.c',
  'tally_test.c',
)
