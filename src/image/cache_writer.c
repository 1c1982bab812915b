#include "image/cache_writer.h"

#include "base/lines.h"
#include "base/text.h"
#include "image/debug_files.h"
#include "image/image_private.h"
#include "image/kernel_files.h"
#include "image/perf_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct entry {
    const char *recorded_path;
    struct build_id id;
    const char *member;
};

/* A failure shows when the file is made. */
static void make_folders_of(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
}

/* A copy, where perf makes a hard link: that would change when the file is overwritten in place. */
static bool write_whole(char *path, struct bytes contents)
{
    make_folders_of(path);
    char *temporary = format_string("%s.XXXXXX", path);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    bool is_written = file && fwrite(contents.data, 1, contents.size, file) == contents.size;
    is_written = file && fclose(file) == 0 && is_written && rename(temporary, path) == 0;
    int problem = errno;
    if (file && !is_written)
        unlink(temporary);
    free(temporary);
    errno = problem;
    return is_written;
}

static bool is_cached(const struct search_options *options, struct entry entry)
{
    char *path = perf_cache_member(options, &entry.id, entry.member);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* The member goes in PATH/ID, which .build-id links to; or where that link already leads. */
static bool add(const struct search_options *options, struct entry entry, struct bytes contents,
                struct error *error)
{
    char *cache = perf_cache_folder(options);
    struct build_id_text id = build_id_format(&entry.id);
    char *link = format_string("%s/.build-id/%.2s/%s", cache, id.hex, id.hex + 2);
    char *target =
        format_string("../../%s/%s", entry.recorded_path + (entry.recorded_path[0] == '/'), id.hex);
    bool is_linked = access(link, F_OK) == 0;
    char *path = is_linked
                     ? format_string("%s/%s", link, entry.member)
                     : format_string("%s/%s/%s", cache, target + strlen("../../"), entry.member);
    bool is_added = write_whole(path, contents);
    if (is_added && !is_linked) {
        make_folders_of(link);
        unlink(link);
        is_added = symlink(target, link) == 0 || errno == EEXIST;
    }
    if (!is_added)
        fail(error,
             "%s: cannot copy %s into this build-id cache: %s; keep the recorded files as they "
             "are, and silence this with -N",
             cache, entry.recorded_path, strerror(errno));
    free(path);
    free(target);
    free(link);
    free(cache);
    return is_added;
}

static bool add_file(const struct image *image, const char *member, const struct elf_file *file,
                     struct error *error)
{
    struct entry entry = {image->file_path, image->header.build_id, member};
    struct bytes contents = file->contents.bytes;
    bytes_skip(&contents, file->start);
    return is_cached(image->options, entry) || add(image->options, entry, contents, error);
}

bool cache_image(struct image *image, struct error *error)
{
    const struct elf_file *binary = image->binary.file;
    if (!binary || !binary->build_id.size || image_was_overwritten(image))
        return true;
    /* A container takes its debug files with it. */
    const struct elf_file *debug = image->container_root ? image_dwarf_file(image) : NULL;
    return add_file(image, is_vdso(image) ? "vdso" : "elf", binary, error) &&
           (!debug || debug == binary || add_file(image, "debug", debug, error));
}

static bool shows_addresses(const char *kallsyms)
{
    const char *line = strstr(kallsyms, " _stext\n");
    while (line && line > kallsyms && line[-1] != '\n')
        line--;
    return line && strtoull(line, NULL, 16) != 0;
}

bool cache_running_kernel(const struct search_options *options, struct error *error)
{
    struct entry entry = {"[kernel.kallsyms]", running_kernel_build_id(NULL), "kallsyms"};
    struct file_contents list = {0};
    bool is_done = !entry.id.size || is_cached(options, entry) ||
                   file_contents_read("/proc/kallsyms", &list) != 0 ||
                   !shows_addresses((const char *)list.bytes.data) ||
                   add(options, entry, list.bytes, error);
    file_contents_free(&list);
    return is_done;
}
