#include "cli/overwrite.h"

#include "base/file_contents.h"
#include "base/text.h"
#include "formats/saved.h"
#include "perfdata/recording.h"

#include <elf.h>
#include <fnmatch.h>

static bool is_among(const struct file_status *file, const struct path_list *paths)
{
    struct file_status other;
    ARRAY_FOREACH(path, paths)
        if (file_status_of(strcmp(*path, "-") == 0 ? "/dev/stdin" : *path, &other) == 0 &&
            is_same_file(file, &other))
            return true;
    return false;
}

static bool is_elf_file(const char *path)
{
    struct file_contents contents;
    bool is_elf = file_contents_load(path, &contents) == 0 && contents.bytes.size >= SELFMAG &&
                  memcmp(contents.bytes.data, ELFMAG, SELFMAG) == 0;
    file_contents_free(&contents);
    return is_elf;
}

static bool has_name(const char *path, const char *pattern)
{
    return fnmatch(pattern, last_path_part(path), FNM_EXTMATCH) == 0;
}

/* perf record --threads and --kcore write folders, in which only "data" has a header. */
static bool is_part_of_recording(const char *path)
{
    bool is_kernel_copy = fnmatch("?(*/)kcore_dir/*", path, FNM_EXTMATCH) == 0;
    char *header =
        format_string("%.*s%sdata", folder_length(path), path, is_kernel_copy ? "../" : "");
    bool is_part = (is_kernel_copy || has_name(path, "data.+([0-9])")) && file_is_recording(header);
    free(header);
    return is_part;
}

static bool is_conversion_of_file(const char *path)
{
    struct error error;
    struct recording *recording = recording_open(path, &error);
    bool has_original = recording && recording_info(recording)->has_original;
    recording_close(recording);
    return has_original;
}

/* NULL if writing loses nothing that is read. */
static const char *what_would_be_lost(const struct common_options *options, const char *path)
{
    /* With perf record, -o names the recording, so users may name theirs here by mistake. */
    if (file_is_recording(path) ? !(options->converts && is_conversion_of_file(path))
                                : is_part_of_recording(path))
        return "a recording";
    struct file_status file;
    if (file_status_of(path, &file) != 0)
        return NULL;
    if (is_among(&file, &options->inputs) || is_among(&file, &options->other_inputs))
        return "an input";
    if (is_elf_file(path))
        return "a program or its debug file";
    return has_name(path, "@(perf-+([0-9]).map|jit-+([0-9]).dump)") ? "the names of JIT code"
                                                                    : NULL;
}

bool may_overwrite(const struct common_options *options, const char *option, const char *path,
                   struct error *error)
{
    if (!path || strcmp(path, "-") == 0)
        return true;
    char *real = realpath(path, NULL);
    const char *lost = what_would_be_lost(options, real ?: path);
    free(real);
    return !lost || fail(error, "%s %s would overwrite %s; name another file", option, path, lost);
}
