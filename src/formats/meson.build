core_sources += custom_target(
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [
    find_program('protoc-c'),
    '--proto_path=@CURRENT_SOURCE_DIR@',
    '--c_out=@OUTDIR@',
    '@INPUT@',
  ],
)

core_sources += files(
  'difffolded.c',
  'folded.c',
  'folded_reader.c',
  'line_list.c',
  'perf.c',
  'pprof_reader.c',
  'pprof_writer.c',
  'saved.c',
  'script.c',
  'script_header.c',
  'trace_fields.c',
)
