#include "process/runtime.h"

#include "base/numbers.h"
#include "base/text.h"

#include <fnmatch.h>

static const struct runtime_facts runtimes[RUNTIME_COUNT] = {
    [RUNTIME_BEAM] =
        {
            .name = "Erlang",
            .files = " beam ",
            .frames = JIT_FRAMES_IF_NAMED,
            .launcher = "erl",
            .for_names = {.options = "+JPperf true", .variable = "ERL_FLAGS"},
        },
    [RUNTIME_HOTSPOT] =
        {
            .name = "Java",
            .files = " libjvm ",
            .frames = JIT_FRAMES_ALL_OR_NONE,
            .launcher = "java",
            .for_names =
                {.options =
                     "-XX:-MethodFlushing -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
                 .variable = "JAVA_TOOL_OPTIONS"},
            .against_reuse = {.options = "-XX:-MethodFlushing", .variable = "JAVA_TOOL_OPTIONS"},
            .for_frames = {.options = "-XX:+PreserveFramePointer", .variable = "JAVA_TOOL_OPTIONS"},
        },
    [RUNTIME_JULIA] =
        {
            .name = "Julia",
            .files = " libjulia ",
            .frames = JIT_FRAMES_ALL,
            .for_names = {.variable = "ENABLE_JITPROFILING", .value = "1"},
            .keeps_all_code = true,
        },
    [RUNTIME_NODE] =
        {
            .name = "Node.js",
            .map_option = "--perf-basic-prof",
            .files = " libnode node nodejs ",
            .frames = JIT_FRAMES_ALL,
            .launcher = "node?(js)",
            .for_names = {.options = "--interpreted-frames-native-stack --perf-prof",
                          .variable = "NODE_OPTIONS"},
            .names_in_jitdump = true,
        },
    [RUNTIME_V8] =
        {
            .name = "V8",
            .files = " chrome chromium deno electron libcef ",
            .for_names = {.options = "V8's flag --perf-prof"},
            .frames = JIT_FRAMES_ALL,
        },
    [RUNTIME_DOTNET] =
        {
            .name = ".NET",
            .files = " libcoreclr ",
            .for_names = {.variable = "DOTNET_PerfMapEnabled", .value = "1"},
            .names_in_jitdump = true,
            .against_precompiled = {.variable = "DOTNET_ReadyToRun", .value = "0"},
        },
    [RUNTIME_MONO] =
        {
            .name = "Mono",
            .files = " libmonosgen mono ",
            .frames = JIT_FRAMES_ALL_OR_SOME,
            .launcher = "mono?(-sgen)",
            .for_names = {.options = "--jitmap", .variable = "MONO_ENV_OPTIONS"},
            .for_frames = {.variable = "MONO_DEBUG", .value = "disable_omit_fp"},
        },
    [RUNTIME_LUAJIT] =
        {
            .name = "LuaJIT",
            .files = " libluajit luajit ",
        },
    [RUNTIME_PHP] =
        {
            .name = "PHP",
            .files = " libphp php ",
            .launcher = "php*([0-9.])",
            .for_names = {.options = "-d opcache.jit_debug=16"},
        },
    [RUNTIME_POSTGRESQL] =
        {
            .name = "PostgreSQL",
            .files = " postgres ",
            .for_names = {.options = "-c jit_profiling_support=on"},
            .for_frames = {.options = "-c jit_profiling_support=on"},
        },
    [RUNTIME_PYTHON] =
        {
            .name = "Python",
            .files = " libpython python ",
            .versions = "3.@(1[3-9]|[2-9][0-9])*",
            .launcher = "python*([0-9.t])",
            .for_names = {.options = "-X perf_jit",
                          .variable = "PYTHON_PERF_JIT_SUPPORT",
                          .value = "1"},
            .keeps_all_code = true,
            .only_interprets = true,
        },
    [RUNTIME_PYTHON_3_12] =
        {
            .name = "Python 3.12",
            .files = " libpython python ",
            .versions = "3.12*",
            .launcher = "python*([0-9.])",
            .for_names = {.options = "-X perf", .variable = "PYTHONPERFSUPPORT", .value = "1"},
            .cost_of_names =
                "Stacks then end at the innermost Python function; from 3.13 on they are whole.",
            .only_interprets = true,
        },
};

runtime_set runtime_of_file(const char *path)
{
    const char *name = last_path_part(path);
    size_t length = strcspn(name, ".-0123456789 ");
    char word[32];
    snprintf(word, sizeof word, " %.*s ", (int)length, name);
    for (unsigned runtime = 0; runtime < RUNTIME_COUNT; runtime++) {
        if (strstr(runtimes[runtime].files, word) &&
            fnmatch(runtimes[runtime].versions ?: "*", name + length, FNM_EXTMATCH) == 0)
            return (runtime_set)(1U << runtime);
    }
    return 0;
}

const struct runtime_facts *runtime_facts(runtime_set set)
{
    return set ? &runtimes[__builtin_ctz(set)] : NULL;
}

enum jit_frames runtime_jit_frames(runtime_set set)
{
    return count_bits(set) == 1 ? runtime_facts(set)->frames : JIT_FRAMES_SOME;
}
