test_sources += files(
  'support.c',
)

if get_option('b_sanitize') == 'thread'
  test_sources += files('thread_sanitizer.c')
endif
