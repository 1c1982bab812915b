core_sources += files(
  'outcome.c',
)
