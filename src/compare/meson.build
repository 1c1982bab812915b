core_sources += files(
  'budget.c',
  'call_path.c',
  'call_tree.c',
  'check.c',
  'comparison.c',
  'diff.c',
  'moves.c',
  'noise.c',
  'notes.c',
  'rules.c',
  'rules_file.c',
  'run.c',
)
