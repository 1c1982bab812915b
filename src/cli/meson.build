cli_sources = files(
  'check.c',
  'command.c',
  'diff.c',
  'explain.c',
  'input.c',
  'main.c',
  'options.c',
  'output.c',
  'progress.c',
  'run_list.c',
  'stacks.c',
  'stats.c',
)
