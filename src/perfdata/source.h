/* Cuts one file into records, in the order written, and opens the compressed ones. */
#pragma once

#include "perfdata/chunks.h"
#include "perfdata/header.h"

#include <zstd.h>

/* Bytes on their way to becoming records. */
struct raw_input {
    const uint8_t *next;
    size_t left;
    struct chunk *chunk; /* held; has `next` */
    struct place place;  /* of `next` */
    uint64_t to_skip;    /* a payload that trails the last record */
    size_t last_size;    /* of the record that ends at `next`; 0 if none does */
    unsigned uneven_for; /* so many more samples, since two records differed in size */
    bool skips_tracing_data;
    bool ends_whole;    /* a header says that its last record ends with it */
    bool is_lost;       /* after damage, until a record is recognised again */
    bool saw_only_text; /* since it was lost */
    struct place lost_at;
};

/* What all the sources of a recording share. */
struct source_context {
    struct chunk_pool pool;
    struct metadata metadata;
    struct damage damage;
    struct input input;
};

struct source {
    struct source_context *context;
    const struct input_file *file;
    const char *early_end;
    struct windows windows; /* of a mapped file */
    struct raw_input outer; /* the file's own bytes */
    struct raw_input inner; /* decompressed bytes */
    ZSTD_DStream *decoder;  /* all compressed records form one stream */
    ZSTD_inBuffer compressed;
    uint64_t expanded;      /* bytes that the present compressed record gave so far */
    struct text own_record; /* for a transcript: one of perf's, while its payload comes */
    bool is_draining;       /* it may give more */
    bool decoder_failed;
    bool has_no_more; /* all of the file's bytes have come to `outer` */
};

/* A record and where it lies. Whoever wants it to outlast the next call holds the chunk. */
struct placed_record {
    struct raw_record raw;
    struct chunk *chunk;
    struct place place;
};

/*
 * Each record's start is a cache miss, but most are as long as the one before, so the start of a
 * later one can be guessed: `distance` after `next`, which has `left` bytes. Always inlined,
 * since a compiler may drop a call that only prefetches.
 */
static inline __attribute__((always_inline)) void prefetch_record(const uint8_t *next, size_t left,
                                                                  size_t distance, size_t size)
{
    if (distance + size > left)
        return;
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch(next + distance + offset);
}

/* `records` is ignored for a stream. */
void source_open(struct source *source, struct source_context *context,
                 const struct input_file *file, struct extent records);
/* False at the end, after which it must not be called again. */
bool source_next(struct source *source, struct placed_record *record);
void source_close(struct source *source);
