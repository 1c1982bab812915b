test_sources += files(
  'profiles.c',
  'builder.c',
  'builder_write.c',
  'specimen.c',
  'support.c',
  'traced.c',
  'fixtures.c',
)

if get_option('b_sanitize') == 'thread'
  test_sources += files('thread_sanitizer.c')
endif
