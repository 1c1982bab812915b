project(
  'perf-unwind',
  'c',
  version: '0.2.0',
  license: 'GPL-3.0-or-later',
  meson_version: '>=1.0',
  default_options: [
    'b_lto=true',
    'b_lto_threads=4',
    'buildtype=release',
    'c_std=gnu11',
    'warning_level=2',
  ],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DPERF_UNWIND_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
  ),
  language: 'c',
)

if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

libraries = [
  dependency('threads'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('libdeflate'),
  dependency('liblzma'),
  dependency('libxxhash').partial_dependency(compile_args: true),
  dependency('jansson'),
  dependency('libprotobuf-c'),
  dependency('inih'),
  dependency('libtraceevent', include_type: 'system'),
  cc.find_library('Zydis', has_headers: ['Zydis/Zydis.h']),
  cc.find_library('iberty', has_headers: ['libiberty/demangle.h'], static: true),
  dependency('zlib'),
  dependency('libzstd'),
  cc.find_library('m'),
]

subdir('src')

program = executable('perf-unwind', cli_sources, dependencies: core, install: true)

subdir('packaging')
subdir('tests')
subdir('tools/truth')
