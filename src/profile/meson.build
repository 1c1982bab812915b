core_sources += files(
  'profile.c',
)
