cli_sources = files(
  'all_inputs.c',
  'check.c',
  'command.c',
  'diff.c',
  'explain.c',
  'files.c',
  'input.c',
  'main.c',
  'options.c',
  'output.c',
  'overwrite.c',
  'progress.c',
  'record.c',
  'report.c',
  'run_list.c',
  'script.c',
  'stacks.c',
  'stats.c',
  'usage.c',
)

# A sanitizer must be first to see each allocation.
if get_option('b_sanitize') == 'none'
  cli_sources += files('allocation.c')
endif
