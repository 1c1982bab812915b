core_sources += files(
  'child.c',
  'recorder.c',
  'request.c',
)
