core_sources += files(
  'profile.c',
  'call_tree.c',
  'collector.c',
  'filter.c',
  'weights.c',
  'projection.c',
  'ranking.c',
  'relatives.c',
)
