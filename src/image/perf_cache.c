#include "image/perf_cache.h"

#include "base/file_contents.h"
#include "base/memory.h"

char *perf_cache_folder(const struct search_options *options)
{
    if (options->buildid_dir)
        return copy_string(options->buildid_dir);
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment */
    const char *home = getenv("HOME");
    return format_string("%s/.debug", home ? home : ".");
}

/* Takes `folder` over. */
static char *member_in(char *folder, const struct build_id *id, const char *member)
{
    struct build_id_text text = build_id_format(id);
    char *entry = format_string("%s/.build-id/%.2s/%s", folder, text.hex, text.hex + 2);
    free(folder);
    struct file_status status;
    if (file_status_of(entry, &status) == 0)
        return entry;
    char *path = format_string("%s/%s", entry, member);
    free(entry);
    return path;
}

char *perf_cache_member(const struct search_options *options, const struct build_id *id,
                        const char *member)
{
    if (options->symfs && !options->buildid_dir) {
        char *path = member_in(format_string("%s/.debug", options->symfs), id, member);
        struct file_status status;
        if (file_status_of(path, &status) == 0)
            return path;
        free(path);
    }
    return member_in(perf_cache_folder(options), id, member);
}
