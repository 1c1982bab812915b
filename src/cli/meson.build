cli_sources = files(
  'check.c',
  'command.c',
  'diff.c',
  'input.c',
  'main.c',
  'options.c',
  'output.c',
  'progress.c',
  'run_list.c',
  'stacks.c',
  'explain.c',
  'stats.c',
)
