# The recorder single-steps programs of the machine it runs on, and knows only x86.
if host_machine.cpu_family() != 'x86_64' or meson.is_cross_build()
  subdir_done()
endif

truth_recorder = executable(
  'truth-record',
  files(
    'recorder/images.c',
    'recorder/main.c',
    'recorder/mappings.c',
    'recorder/perf_file.c',
    'recorder/recorder.c',
    'recorder/shadow.c',
    'recorder/tracee.c',
    'recorder/truth_file.c',
  ),
  dependencies: core,
)

python = find_program('python3', required: false)
if not python.found()
  subdir_done()
endif

test(
  'truth-tools',
  python,
  args: ['-B', '-m', 'unittest', '--verbose'],
  workdir: meson.current_source_dir(),
  env: {'TRUTH_RECORDER': truth_recorder.full_path()},
  depends: truth_recorder,
  timeout: 300,
)

# A quick part of the matrix. Static programs have no loader to step through.
quick_builds = ['gcc-static', 'skid-*-gcc-static', 'twins-every-11']
if find_program('musl-gcc', required: false).found()
  quick_builds += 'stripped-musl-static'
endif

test(
  'accuracy',
  python,
  args: [
    '-B',
    files('matrix.py'),
    '--verbose',
    '--record',
    ['--folder', meson.current_build_dir() / 'quick'],
    ['--recorder', truth_recorder],
    ['--unwinder', program.full_path()],
    quick_builds,
  ],
  depends: program,
  timeout: 300,
)
