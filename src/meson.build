core_sources = []

subdir('base')
subdir('perfdata')
subdir('cfi')
subdir('arch')
subdir('elf')
subdir('image')
subdir('process')
subdir('analysis')
subdir('unwind')
subdir('symbols')
subdir('profile')
subdir('stats')
subdir('recorder')
subdir('session')
subdir('compare')
subdir('formats')
subdir('report')

source_root = include_directories('.')

core = declare_dependency(
  link_with: static_library(
    'core',
    core_sources,
    include_directories: source_root,
    dependencies: libraries,
  ),
  include_directories: source_root,
  dependencies: libraries,
)

subdir('cli')
