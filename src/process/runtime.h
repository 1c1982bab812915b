/* The language runtimes that a process has loaded, going by the names of the files that it maps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Those that make the most JIT code come first. */
enum runtime {
    RUNTIME_BEAM,
    RUNTIME_HOTSPOT,
    RUNTIME_JULIA,
    RUNTIME_NODE,
    RUNTIME_V8, /* in any other program */
    RUNTIME_DOTNET,
    RUNTIME_MONO,
    RUNTIME_LUAJIT,
    RUNTIME_PHP,
    RUNTIME_POSTGRESQL,
    RUNTIME_PYTHON,
    RUNTIME_PYTHON_3_12,
    RUNTIME_COUNT,
};

typedef uint16_t runtime_set; /* a bit for each enum runtime */

/* Which functions of a JIT compiler point the frame pointer at a frame record of their own. */
enum jit_frames {
    JIT_FRAMES_SOME,        /* nothing is promised */
    JIT_FRAMES_ALL_OR_NONE, /* as an option says; without it, all still save the frame pointer */
    JIT_FRAMES_ALL_OR_SOME, /* as an option says, which process/frame_survey.h finds out */
    JIT_FRAMES_IF_NAMED,    /* all, under the option that also tells perf their names */
    JIT_FRAMES_ALL,
};

/* How a user changes what a runtime does. All zeroes if there is no way. */
struct runtime_switch {
    const char *options;  /* separated by spaces, the decisive one last; may be NULL */
    const char *variable; /* does the same from the environment; may be NULL */
    const char *value;    /* of the variable; NULL if that takes the options */
};

struct runtime_facts {
    const char *name;
    const char *files;    /* their names without versions or extensions, each between spaces */
    const char *versions; /* a shell pattern for the rest of such a name; NULL for any */
    const char *launcher; /* a shell pattern for a program that takes options first; may be NULL */
    struct runtime_switch for_names, for_frames;
    struct runtime_switch against_precompiled; /* code, which comes in PE files */
    struct runtime_switch against_reuse;       /* of addresses, where a map cannot show that */
    const char *map_option;    /* gives a perf map in place of `for_names`; may be NULL */
    const char *cost_of_names; /* a sentence; may be NULL */
    enum jit_frames frames;
    bool keeps_all_code;   /* so that it never gives an address to a second function */
    bool names_in_jitdump; /* with `for_names` */
    bool only_interprets;  /* without `for_names`, so that no frame then looks unnamed */
};

/* The runtime that this file is a part of, as a set of one or of none. */
runtime_set runtime_of_file(const char *path);

/* Of the first in the set; NULL if it is empty. */
const struct runtime_facts *runtime_facts(runtime_set set);

/* What holds for the JIT code of a process with these runtimes. */
enum jit_frames runtime_jit_frames(runtime_set set);
