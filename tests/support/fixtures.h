/* The recordings that tests/fixtures/x86-64/record makes. */
#pragma once

#include "base/bytes.h"
#include "support/support.h"

#define DEMO_RECORDING FIXTURES "/demo/perf.data"
#define DEMO_PROGRAM FIXTURES "/demo/root/tmp/fixture/demo"
#define CAUSES_RECORDING FIXTURES "/causes/perf.data"
#define CAUSES_PROGRAM FIXTURES "/causes/root/tmp/fixture/causes"

/* As arguments of the program. */
#define DEMO " --symfs " FIXTURES "/demo/root " DEMO_RECORDING " "
#define CAUSES " --symfs " FIXTURES "/causes/root " CAUSES_RECORDING " "

/* A section of an ELF file; it lives until the test ends. */
struct region fixture_section(const char *path, const char *name);
