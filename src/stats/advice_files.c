/* Advice on files that cost stacks or names. */
#include "stats/adviser.h"

#include <unistd.h>

static void advise_on_absent_file(const struct adviser *adviser, const struct troubled_file *file)
{
    const char *path = file->path;
    const char *symfs = adviser->summary->symfs;
    /* Without the dumps, a cut stack stays cut. */
    uint64_t cut = adviser->recording->is_unwound ? 0 : truncated_count(file->cut);
    enum gain gain = cut ? GAIN_STACKS : GAIN_NAMES;
    uint64_t samples = cut ?: file->unnamed_samples;
    if (file->is_forbidden) {
        give_advice(adviser, gain, samples,
                    format_string("sudo perf-unwind %s", adviser->summary->arguments),
                    "This user may not read %s. Run as a user who may.", path);
    } else if (strcmp(path, VDSO_PATH) == 0) {
        give_advice(adviser, gain, samples, unwind_again(adviser, "--buildid-dir DIR "),
                    "The vdso was not found. Copy the recording machine's ~/.debug to DIR.");
    } else if (strcmp(path, "[uprobes]") == 0) {
        give_advice(adviser, gain, samples, NULL,
                    "A return probe put the address of [uprobes] in place of a return address. "
                    "Record while no %%return probe or uretprobe is active on the program.");
    } else if (path[0] == '[') {
        give_advice(adviser, gain, 0, NULL,
                    "%s is a page that the kernel supplies and perf does not save.", path);
    } else if (starts_with(path, "/memfd:")) {
        give_advice(adviser, gain, samples, copy_string("perf buildid-cache --add FILE"),
                    "%s was loaded from memory. Add the FILE that it was copied from to perf's "
                    "cache, where its build id finds it.",
                    path);
    } else if (file->is_not_elf && !symfs) {
        give_advice(adviser, GAIN_STACKS, cut, with_call_graph(adviser, "fp"),
                    "%s holds code but is not an ELF file, so it gives no names or unwind data. "
                    "If that code keeps frame pointers, they lead out of it.",
                    path);
    } else {
        static const char *const problems[] = {
            [IMAGE_MISSING] = "was not found",
            [IMAGE_MISMATCH] = "is not the build that was recorded",
            [IMAGE_BROKEN] = "is not a readable ELF file",
        };
        give_advice(adviser, gain, samples, unwind_again(adviser, symfs ? "" : "--symfs DIR "),
                    "%s %s. Put the recorded build at %s%.*s, or record again.", path,
                    problems[file->state], symfs ?: "DIR",
                    (int)length_without_suffix(path, DELETED_SUFFIX), path);
    }
}

static bool is_packaged(const char *path)
{
    return (starts_with(path, "/usr/") || starts_with(path, "/lib")) &&
           !starts_with(path, "/usr/local/");
}

/* Debian and Ubuntu keep only this debug package in the sources that apt has by default. */
static bool is_debian_glibc(const char *path)
{
    const char *name = last_path_part(path);
    return is_packaged(path) && strstr(path, "-linux-gnu") &&
           (starts_with(name, "libc.so.") || starts_with(name, "libm.so.") ||
            starts_with(name, "ld-linux"));
}

static void advise_on_symbols(const struct adviser *adviser, const struct troubled_file *file)
{
    const struct summary *summary = adviser->summary;
    if (is_debian_glibc(file->path) && !summary->symfs)
        give_advice(adviser, GAIN_NAMES, file->unnamed_samples,
                    format_string("%sapt install libc6-dbg", geteuid() ? "sudo " : ""),
                    "%s lacks symbols. Install its debug package.", file->path);
    else if (is_packaged(file->path) && file->build_id[0] && !summary->asked_debuginfod)
        give_advice(
            adviser, GAIN_NAMES, file->unnamed_samples,
            format_string("DEBUGINFOD_URLS=${DEBUGINFOD_URLS:-https://debuginfod.elfutils.org/} "
                          "perf-unwind --debuginfod %s",
                          summary->arguments),
            "%s lacks symbols. If it came with the distribution, a debuginfod server has "
            "them.",
            file->path);
    else
        give_advice(adviser, GAIN_NAMES, file->unnamed_samples,
                    unwind_again(adviser, "--debug-dir DIR "),
                    "%s lacks symbols. Put its unstripped copy or debug file in DIR.", file->path);
}

void advise_on_file(const struct adviser *adviser, const struct troubled_file *file)
{
    if (file->is_portable_executable) {
        advise_on_runtime_code(adviser, file);
    } else if (file->state != IMAGE_USABLE) {
        advise_on_absent_file(adviser, file);
    } else if (file->path[0] != '[') {
        if (truncated_count(file->cut))
            give_advice(adviser, GAIN_STACKS, truncated_count(file->cut), NULL,
                        "%s has code without usable unwind data. Rebuild it with "
                        "-fasynchronous-unwind-tables, and give its assembly .cfi directives.",
                        file->path);
        if (file->unnamed_samples)
            advise_on_symbols(adviser, file);
    }
}
