#include "elf/compression.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    MAX_UNPACKED_SIZE = 512 << 20,
    MAX_DECODER_MEMORY = 256 << 20,
    USUAL_RATIO_BOUND = 16,
};

enum attempt {
    ATTEMPT_DONE,
    ATTEMPT_NEEDS_ROOM,
    ATTEMPT_FAILED,
};

struct format {
    const char *magic;
    /* `size` is the room in `output` beforehand, and what was stored afterwards. */
    enum attempt (*unpack)(struct bytes packed, uint8_t *output, size_t *size);
};

static enum attempt attempt_from(bool is_done, bool needs_room)
{
    if (is_done)
        return ATTEMPT_DONE;
    return needs_room ? ATTEMPT_NEEDS_ROOM : ATTEMPT_FAILED;
}

static enum attempt unpack_xz(struct bytes packed, uint8_t *output, size_t *size)
{
    uint64_t memory_limit = MAX_DECODER_MEMORY;
    size_t consumed = 0;
    size_t room = *size;
    *size = 0;
    lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.data, &consumed,
                                                packed.size, output, size, room);
    return attempt_from(result == LZMA_OK, result == LZMA_BUF_ERROR);
}

static enum attempt unpack_zstd(struct bytes packed, uint8_t *output, size_t *size)
{
    *size = ZSTD_decompress(output, *size, packed.data, packed.size);
    return attempt_from(!ZSTD_isError(*size),
                        ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall);
}

static enum attempt unpack_gzip(struct bytes packed, uint8_t *output, size_t *size)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        out_of_memory();
    enum libdeflate_result result =
        libdeflate_gzip_decompress(decompressor, packed.data, packed.size, output, *size, size);
    libdeflate_free_decompressor(decompressor);
    return attempt_from(result == LIBDEFLATE_SUCCESS, result == LIBDEFLATE_INSUFFICIENT_SPACE);
}

static const struct format *format_of(struct bytes bytes)
{
    static const struct format formats[] = {
        {"\3757zXZ", unpack_xz},
        {"\x28\xb5\x2f\xfd", unpack_zstd},
        {"\x1f\x8b", unpack_gzip},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t length = strlen(formats[i].magic);
        if (bytes.size > length && memcmp(bytes.data, formats[i].magic, length) == 0)
            return &formats[i];
    }
    return NULL;
}

bool is_compressed_file(struct bytes bytes)
{
    return format_of(bytes) != NULL;
}

struct file_contents decompress_file(struct bytes packed)
{
    const struct format *format = format_of(packed);
    enum attempt attempt = format ? ATTEMPT_NEEDS_ROOM : ATTEMPT_FAILED;
    /* Room that is never written costs nothing. */
    for (size_t room = packed.size; attempt == ATTEMPT_NEEDS_ROOM && room < MAX_UNPACKED_SIZE;) {
        room = MIN(USUAL_RATIO_BOUND * room, (size_t)MAX_UNPACKED_SIZE);
        uint8_t *output = reallocate(NULL, room, 1);
        size_t size = room;
        attempt = format->unpack(packed, output, &size);
        if (attempt == ATTEMPT_DONE)
            return (struct file_contents){.bytes = {output, size}};
        free(output);
    }
    return (struct file_contents){0};
}
