core_sources += files(
  'advice.c',
  'advice_files.c',
  'advice_recording.c',
  'advice_runtimes.c',
  'adviser.c',
  'breakdown.c',
  'culprits.c',
  'depth.c',
  'perf_command.c',
  'summary.c',
  'tally.c',
)
