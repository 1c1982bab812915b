core_sources += files(
  '../image/cache_writer.c',
  'child.c',
  'recorder.c',
  'request.c',
)
