fuzz_targets = [
  'analysis',
  'cfi',
  'elf',
  'jit',
  'notes',
  'perfdata',
  'walk',
]

seed_support = static_library(
  'seed_support',
  ['replay.c', support_sources],
  c_args: test_arguments,
  include_directories: '..',
  dependencies: [core, criterion],
)

foreach name : fuzz_targets
  replay = executable(
    'replay-' + name,
    [name + '.c', name + '_seeds.c'],
    c_args: test_arguments,
    include_directories: '..',
    link_whole: seed_support,
    dependencies: [core, criterion],
  )
  test('fuzz-' + name, replay, depends: test_depends, env: test_environment, timeout: 600)

  if get_option('fuzzers')
    executable('fuzz-' + name, name + '.c', dependencies: core, link_args: '-fsanitize=fuzzer')
  endif
endforeach
