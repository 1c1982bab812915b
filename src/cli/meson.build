cli_sources = files(
  'input.c',
  'main.c',
  'options.c',
  'output.c',
  'progress.c',
  'stacks.c',
  'explain.c',
  'stats.c',
)
