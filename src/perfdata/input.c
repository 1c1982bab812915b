#include "perfdata/input.h"

#include "base/lines.h"
#include "base/numbers.h"
#include "base/text.h"
#include "perfdata/format.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define HOW_TO_RECORD "perf record --call-graph dwarf -- COMMAND"

enum {
    PIPE_CAPACITY = 1 << 20, /* the most that Linux grants by default */
    RING_FILES_MAX = 16384,
};

ptrdiff_t read_stream(int stream, void *buffer, size_t size)
{
    for (;;) {
        ssize_t count = read(stream, buffer, size);
        if (count >= 0 || (errno != EINTR && errno != EAGAIN))
            return count;
        poll(&(struct pollfd){.fd = stream, .events = POLLIN}, 1, -1);
    }
}

static bool fail_to_read(const char *name, struct error *error)
{
    const char *way_out = "check the path and the disk";
    if (errno == ENOENT)
        way_out = "name a recording, or make one with: perf-unwind record -- COMMAND";
    else if (errno == EACCES)
        way_out = "perf lets only the owner read a recording, so run as that user or change the "
                  "owner with: sudo chown \"$USER\" FILE";
    return fail(error, "%s: cannot read it: %s; %s", name, strerror(errno), way_out);
}

static const char magic[] = "PERFILE2", big_endian_magic[] = "2ELIFREP", old_magic[] = "PERFFILE";

bool may_be_recording(struct bytes start)
{
    size_t size = MIN(start.size, MAGIC_SIZE);
    return memcmp(start.data, magic, size) == 0 ||
           memcmp(start.data, big_endian_magic, size) == 0 ||
           memcmp(start.data, old_magic, size) == 0;
}

static bool fail_as_foreign(const char *name, struct bytes start, struct error *error)
{
    static const struct {
        const char *magic, *tool;
    } packers[] = {
        {"\x1f\x8b", "gzip"},
        {"\x28\xb5\x2f\xfd", "zstd"},
        {"\xfd\x37zXZ", "xz"},
        {"BZh", "bzip2"},
    };
    for (size_t i = 0; i < COUNT_OF(packers); i++) {
        if (begins_with(start, packers[i].magic))
            return fail(error,
                        "%s: not a perf recording but %s data; unpack it first, or run: "
                        "%s -dc FILE | perf-unwind -",
                        name, packers[i].tool, packers[i].tool);
    }
    return fail(
        error, "%s: not a perf recording (%s); give the file written by: " HOW_TO_RECORD, name,
        begins_with(start, "\177ELF") ? "it is a program" : "it does not begin with PERFILE2");
}

/* `start` is the first PIPE_HEADER_SIZE bytes, or all that there are. */
static bool identify(struct input *input, const char *name, struct bytes start, struct error *error)
{
    if (start.size == 0)
        return fail(error,
                    "%s: it is empty, so perf failed or has not started writing; record again "
                    "with: " HOW_TO_RECORD,
                    name);
    if (start.size < MAGIC_SIZE || !may_be_recording(start))
        return fail_as_foreign(name, start, error);
    if (start.size < PIPE_HEADER_SIZE)
        return fail(error, "%s: ends early at byte %zu, inside the header; copy or record it again",
                    name, start.size);
    /* The oldest magic number is the same in both byte orders, so the header's size decides. */
    bool big_endian =
        begins_with(start, old_magic) ? start.data[8] == 0 : begins_with(start, big_endian_magic);
    input->swapped = big_endian != HOST_IS_BIG_ENDIAN;
    input->pipe_mode = load_unsigned(start.data + 8, 8, input->swapped) == PIPE_HEADER_SIZE;
    return true;
}

static bool map_file(struct input *input, struct input_file *file, int descriptor,
                     struct error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_to_read(file->name, error);
    size_t size = (size_t)status.st_size;
    if ((off_t)size != status.st_size)
        return fail(error, "%s: too large to map here; read it on a 64-bit machine", file->name);
    if (size == 0)
        return true;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return fail(error, "%s: cannot map it: %s; pipe it in with: cat FILE | perf-unwind -",
                    file->name, strerror(errno));
    /* An uncached file is then read ahead in huge pages. The second hint alone gives tiny ones. */
    if (madvise(data, size, MADV_HUGEPAGE) == 0)
        madvise(data, size, MADV_SEQUENTIAL);
    file->mapping = (struct bytes){data, size};
    input->size += size;
    return true;
}

static bool write_fully(int descriptor, const uint8_t *data, size_t size)
{
    while (size > 0) {
        ssize_t count = write(descriptor, data, size);
        if (count < 0)
            return false;
        data += count;
        size -= (size_t)count;
    }
    return true;
}

static bool copy_stream(int stream, struct bytes start, int copy)
{
    uint8_t *buffer = allocate(PIPE_CAPACITY, 1);
    ptrdiff_t count = 0;
    bool written = write_fully(copy, start.data, start.size);
    while (written && (count = read_stream(stream, buffer, PIPE_CAPACITY)) > 0)
        written = write_fully(copy, buffer, (size_t)count);
    free(buffer);
    return written && count == 0;
}

static bool spool(struct input *input, struct input_file *file, int stream, struct bytes start,
                  struct error *error)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = P_tmpdir;
    char *path = format_string("%s/perf-unwind-XXXXXX", folder);
    int copy = mkostemp(path, O_CLOEXEC);
    bool ok = copy >= 0 && unlink(path) == 0 && copy_stream(stream, start, copy);
    if (ok)
        ok = map_file(input, file, copy, error);
    else
        fail(error,
             "%s: cannot copy it to a temporary file in %s: %s; name the file instead of piping "
             "it, or point TMPDIR at a folder with room",
             file->name, folder, strerror(errno));
    if (copy >= 0)
        close(copy);
    free(path);
    return ok;
}

static bool open_stream(struct input *input, struct input_file *file, int stream,
                        struct error *error)
{
    if (isatty(stream))
        return fail(error,
                    "%s: it is a terminal; name a recording, or pipe one in with: "
                    "perf record --call-graph dwarf -o - -- COMMAND | perf-unwind -",
                    file->name);
    fcntl(stream, F_SETPIPE_SZ, PIPE_CAPACITY);
    uint8_t header[PIPE_HEADER_SIZE];
    struct bytes start = {header, 0};
    for (ptrdiff_t count = 1; count > 0 && start.size < sizeof header;) {
        count = read_stream(stream, header + start.size, sizeof header - start.size);
        if (count < 0)
            return fail_to_read(file->name, error);
        start.size += (size_t)count;
    }
    if (!identify(input, file->name, start, error))
        return false;
    if (!input->pipe_mode)
        return spool(input, file, stream, start, error);
    file->stream = fcntl(stream, F_DUPFD_CLOEXEC, 0);
    return file->stream >= 0 || fail_to_read(file->name, error);
}

static struct input_file *add_file(struct input *input, const char *name)
{
    array_push(&input->files, (struct input_file){.name = copy_string(name), .stream = -1});
    return array_last(&input->files);
}

static bool open_descriptor(struct input *input, const char *name, int descriptor,
                            struct error *error)
{
    struct input_file *file = add_file(input, name);
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_to_read(name, error);
    if (!S_ISREG(status.st_mode) || lseek(descriptor, 0, SEEK_CUR) != 0)
        return open_stream(input, file, descriptor, error);
    input->written_at = (int64_t)((uint64_t)status.st_mtim.tv_sec * NANOSECONDS_PER_SECOND +
                                  (uint64_t)status.st_mtim.tv_nsec);
    return map_file(input, file, descriptor, error) && identify(input, name, file->mapping, error);
}

static bool open_file(struct input *input, const char *path, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return fail_to_read(path, error);
    bool ok = open_descriptor(input, path, descriptor, error);
    close(descriptor);
    return ok;
}

static int is_ring_file(const struct dirent *entry)
{
    if (!starts_with(entry->d_name, "data."))
        return false;
    const char *number = entry->d_name + strlen("data.");
    return *number && !number[strspn(number, "0123456789")];
}

static bool map_ring_file(struct input *input, const char *directory, const char *name,
                          struct error *error)
{
    char *path = format_string("%s/%s", directory, name);
    struct input_file *file = add_file(input, path);
    free(path);
    int descriptor = open(file->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return fail_to_read(file->name, error);
    bool ok = map_file(input, file, descriptor, error);
    close(descriptor);
    return ok;
}

static bool map_ring_files(struct input *input, const char *directory, struct error *error)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, is_ring_file, versionsort);
    if (count < 0)
        return fail_to_read(directory, error);
    bool ok = count <= RING_FILES_MAX ||
              fail(error, "%s: it has over %d data files; record without --threads", directory,
                   RING_FILES_MAX);
    for (int i = 0; i < count; i++) {
        if (!input->missing_file && strtol(strchr(entries[i]->d_name, '.') + 1, NULL, 10) > i)
            input->missing_file = format_string("%s/data.%d", directory, i);
        ok = ok && map_ring_file(input, directory, entries[i]->d_name, error);
        free(entries[i]);
    }
    free((void *)entries);
    return ok;
}

static bool open_directory(struct input *input, const char *path, struct error *error)
{
    input->is_directory = true;
    char *kallsyms = format_string("%s/kcore_dir/kallsyms", path);
    if (access(kallsyms, R_OK) == 0)
        input->kallsyms_path = copy_string(kallsyms);
    free(kallsyms);

    char *data = format_string("%s/data", path);
    struct stat status;
    bool ok;
    if (stat(data, &status) == 0 ? !S_ISREG(status.st_mode) : errno == ENOENT)
        ok = fail(error,
                  "%s: this directory is not a recording (perf record --threads and --kcore put a "
                  "file named 'data' in theirs); name the perf.data file itself",
                  path);
    else
        ok = open_file(input, data, error) && map_ring_files(input, path, error);
    free(data);
    return ok;
}

bool input_open(struct input *input, const char *path, int descriptor, struct error *error)
{
    *input = (struct input){0};
    if (descriptor >= 0)
        return open_descriptor(input, path, descriptor, error);
    if (strcmp(path, "-") == 0)
        return open_descriptor(input, "standard input", STDIN_FILENO, error);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return open_directory(input, path, error);
    return open_file(input, path, error);
}

void input_close(struct input *input)
{
    ARRAY_FOREACH(file, &input->files) {
        if (file->mapping.data)
            munmap((void *)file->mapping.data, file->mapping.size);
        if (file->stream >= 0)
            close(file->stream);
        free(file->name);
    }
    array_free(&input->files);
    free(input->missing_file);
    free(input->kallsyms_path);
}
