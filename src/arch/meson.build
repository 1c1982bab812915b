core_sources += files(
  'analysis.c',
  'arch.c',
  'calls.c',
  'x86/calls.c',
  'x86/decode.c',
  'x86/stubs.c',
  'x86/trampolines.c',
  'x86/x86.c',
)
