/* The language runtimes that a process has loaded, going by the names of the files that it maps. */
#pragma once

#include <stdint.h>

enum runtime {
    RUNTIME_BEAM,
    RUNTIME_HOTSPOT,
    RUNTIME_JULIA,
    RUNTIME_V8,
    RUNTIME_COUNT,
};

typedef uint16_t runtime_set; /* a bit for each enum runtime */

/* Which functions of a JIT compiler point the frame pointer at a frame record of their own. */
enum jit_frames {
    JIT_FRAMES_SOME,        /* nothing is promised */
    JIT_FRAMES_ALL_OR_NONE, /* as an option says; without it, all still save the frame pointer */
    JIT_FRAMES_IF_NAMED,    /* all, under the option that also tells perf their names */
    JIT_FRAMES_ALL,
};

/* The runtime that this file is a part of, as a set of one or of none. */
runtime_set runtime_of_file(const char *path);

/* What holds for the JIT code of a process with these runtimes. */
enum jit_frames runtime_jit_frames(runtime_set runtimes);
