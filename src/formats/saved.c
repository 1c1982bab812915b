#include "formats/saved.h"

#include "base/numbers.h"
#include "base/text.h"
#include "formats/folded_reader.h"
#include "formats/pprof.h"

#include <errno.h>
#include <zlib.h>

enum {
    BLOCK_SIZE = 1 << 20,
    LIMIT_GIB = 2,
};

static const size_t LIMIT = (size_t)LIMIT_GIB << 30;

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

enum read_status saved_profile_read(int descriptor, const char *path, bool counts_are_samples,
                                    struct profile *profile, struct error *error)
{
    struct text contents = {0};
    enum read_status status = read_contents(descriptor, path, &contents, error);
    struct bytes bytes = {(const uint8_t *)contents.items, contents.count};
    if (status == READ_WHOLE && pprof_recognise(bytes))
        status = pprof_read(bytes, path, profile, error) ? READ_WHOLE : READ_FAILED;
    else if (status == READ_WHOLE)
        status = folded_read(bytes, path, counts_are_samples, profile, error);
    array_free(&contents);
    return status;
}
