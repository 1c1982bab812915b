core_sources += files(
  'batch.c',
  'census.c',
  'donors.c',
  'feed.c',
  'lineage.c',
  'mapped_files.c',
  'pipeline.c',
  'selection.c',
  'session.c',
  'stitcher.c',
  'translation.c',
)
