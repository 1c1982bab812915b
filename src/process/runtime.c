#include "process/runtime.h"

#include "base/text.h"

static const struct {
    const char *files; /* their names without versions or extensions, each between spaces */
    enum jit_frames frames;
} runtimes[RUNTIME_COUNT] = {
    [RUNTIME_BEAM] = {" beam ", JIT_FRAMES_IF_NAMED},
    [RUNTIME_HOTSPOT] = {" libjvm ", JIT_FRAMES_ALL_OR_NONE},
    [RUNTIME_JULIA] = {" libjulia ", JIT_FRAMES_ALL},
    [RUNTIME_V8] = {" chrome chromium deno electron libcef libnode node nodejs ", JIT_FRAMES_ALL},
};

runtime_set runtime_of_file(const char *path)
{
    const char *name = last_path_part(path);
    char word[32];
    snprintf(word, sizeof word, " %.*s ", (int)strcspn(name, ".-0123456789 "), name);
    for (unsigned runtime = 0; runtime < RUNTIME_COUNT; runtime++) {
        if (strstr(runtimes[runtime].files, word))
            return (runtime_set)(1U << runtime);
    }
    return 0;
}

enum jit_frames runtime_jit_frames(runtime_set set)
{
    return __builtin_popcount(set) == 1 ? runtimes[__builtin_ctz(set)].frames : JIT_FRAMES_SOME;
}
