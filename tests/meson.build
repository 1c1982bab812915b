criterion = dependency('criterion', required: false)
if not criterion.found()
  subdir_done()
endif

test_sources = []
test_depends = [program] + man_pages

subdir('support')
support_sources = test_sources
subdir('base')
subdir('perfdata')
subdir('elf')
subdir('image')
subdir('process')
subdir('cfi')
subdir('arch')
subdir('unwind')
subdir('symbols')
subdir('profile')
subdir('stats')
subdir('recorder')
subdir('session')
subdir('compare')
subdir('formats')
subdir('report')
subdir('cli')
subdir('packaging')

test_arguments = [
  '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
]

unit = executable(
  'unit',
  test_sources,
  c_args: test_arguments,
  dependencies: [core, criterion],
)

# Without these a sanitizer prints its finding and the test still passes.
test_environment = {
  'ASAN_OPTIONS': 'abort_on_error=1',
  'UBSAN_OPTIONS': 'halt_on_error=1:abort_on_error=1:print_stacktrace=1',
  'TSAN_OPTIONS': 'halt_on_error=1',
}

test(
  'unit',
  unit,
  args: '--tap=@0@/unit.tap'.format(meson.current_build_dir()), # for tools/check-skips
  depends: test_depends,
  env: test_environment,
  timeout: 1200,
  verbose: true,
)

subdir('fuzz')
