#include "formats/saved.h"

#include "base/lines.h"
#include "base/numbers.h"
#include "base/text.h"
#include "formats/folded_reader.h"
#include "formats/pprof.h"
#include "perfdata/input.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BLOCK_SIZE = 1 << 20,
    LIMIT_GIB = 2,
    PEEK_SIZE = 1024,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

#define LIMIT ((size_t)LIMIT_GIB << 30)

/* Allows a stray control character in a name. In binary data, about one byte in ten is one. */
static bool is_text(struct bytes start)
{
    if (memchr(start.data, 0, start.size))
        return start.data[0] >= 0xfe; /* UTF-16, which the reader explains */
    size_t controls = 0;
    for (size_t i = 0; i < start.size; i++)
        controls += start.data[i] < ' ' && !isspace(start.data[i]);
    return controls <= start.size / 32;
}

static bool is_saved_profile(struct bytes start)
{
    uint8_t inflated[PEEK_SIZE];
    if (begins_with(start, "\x1f\x8b")) {
        z_stream stream = {.next_in = (uint8_t *)start.data, .avail_in = (unsigned)start.size};
        stream.next_out = inflated;
        stream.avail_out = sizeof inflated;
        if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
            out_of_memory();
        inflate(&stream, Z_SYNC_FLUSH);
        inflateEnd(&stream);
        return !stream.total_out || !may_be_recording((struct bytes){inflated, stream.total_out});
    }
    return !may_be_recording(start) && (pprof_recognise(start) || is_text(start));
}

static ssize_t peek(int descriptor, uint8_t *buffer, size_t size)
{
    off_t position = lseek(descriptor, 0, SEEK_CUR);
    if (position >= 0)
        return pread(descriptor, buffer, size, position);
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) != 0)
        return -1;
    ssize_t count = tee(descriptor, copy[1], size, 0);
    if (count > 0)
        count = read(copy[0], buffer, (size_t)count);
    close(copy[0]);
    close(copy[1]);
    return count;
}

/* A named pipe is left alone: opening and closing it would end its writer. */
static bool can_be_opened_twice(const char *path)
{
    struct stat file;
    struct statfs system;
    return (stat(path, &file) == 0 && S_ISREG(file.st_mode)) ||
           (statfs(path, &system) == 0 && system.f_type == PIPEFS_MAGIC);
}

int saved_profile_open(const char *path)
{
    int descriptor = -1;
    if (strcmp(path, "-") == 0)
        descriptor = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    else if (can_be_opened_twice(path))
        descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return -1;
    uint8_t start[PEEK_SIZE];
    ssize_t size = peek(descriptor, start, sizeof start);
    if (size > 0 && is_saved_profile((struct bytes){start, (size_t)size}))
        return descriptor;
    close(descriptor);
    return -1;
}

bool file_is_recording(const char *path)
{
    struct stat file;
    gzFile contents = stat(path, &file) == 0 && S_ISREG(file.st_mode) ? gzopen(path, "rbe") : NULL;
    if (!contents)
        return false;
    uint8_t start[MAGIC_SIZE];
    bool is_whole = gzread(contents, start, sizeof start) == MAGIC_SIZE;
    gzclose(contents);
    return is_whole && may_be_recording((struct bytes){start, sizeof start});
}

/* zlib passes data that is not gzipped through. */
static enum read_status read_contents(int descriptor, const char *path, struct text *contents,
                                      struct error *error)
{
    gzFile file = gzdopen(descriptor, "rb");
    if (!file)
        out_of_memory();
    int size;
    do {
        array_reserve(contents, BLOCK_SIZE);
        size = gzread(file, contents->items + contents->count, BLOCK_SIZE);
        contents->count += (size_t)MAX(size, 0);
    } while (size > 0 && contents->count <= LIMIT);

    int code;
    gzerror(file, &code);
    enum read_status status = READ_FAILED;
    if (contents->count > LIMIT)
        fail(error, "%s: a saved profile may hold at most %d GiB; split it, or use pprof files",
             path, LIMIT_GIB);
    else if (code == Z_ERRNO)
        fail(error, "%s: %s", path, strerror(errno));
    else if (code != Z_OK)
        fail(error, "%s: its gzip data is damaged or ends early; copy or save it again", path);
    else
        status = READ_WHOLE;
    gzclose(file);
    return status;
}

enum read_status saved_profile_read(int descriptor, const char *path,
                                    const struct read_options *options, struct profile *profile,
                                    struct error *error)
{
    struct text contents = {0};
    enum read_status status = read_contents(descriptor, path, &contents, error);
    struct bytes bytes = {(const uint8_t *)contents.items, contents.count};
    if (status == READ_WHOLE && pprof_recognise(bytes))
        status = pprof_read(bytes, path, options, profile, error) ? READ_WHOLE : READ_FAILED;
    else if (status == READ_WHOLE)
        status = folded_read(bytes, path, options, profile, error);
    array_free(&contents);
    return status;
}
