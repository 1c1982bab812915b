core_sources = []

subdir('base')
subdir('perfdata')
subdir('image')
subdir('process')
subdir('cfi')
subdir('arch')
subdir('unwind')
subdir('symbols')
subdir('profile')
subdir('compare')
subdir('formats')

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
