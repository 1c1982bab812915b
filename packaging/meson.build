install_data(
  'completion.bash',
  rename: 'perf-unwind',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)

# The man page is made from the program's own --help, so the program has to run here.
man_pages = []
if meson.can_run_host_binaries()
  man_pages += custom_target(
    'man page',
    output: 'perf-unwind.1',
    command: [find_program('manual.py'), meson.project_version(), program],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
