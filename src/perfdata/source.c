#include "perfdata/source.h"

#include "perfdata/recognise.h"

#include <errno.h>

enum {
    /* A whole huge page, but less where a directory has one file open for each of many CPUs. */
    WINDOW_BITS = 21,
    SMALL_WINDOW_BITS = 18,
    FEW_FILES = 8,
    /* No writer's types come near this, while text and pointers are all above it. */
    TYPE_LIMIT = 1 << 20,
    EXPANSION_MAX = 512 << 20,
    PREFETCH_RECORDS = 8,
    PREFETCH_BYTES = 128, /* the header and time, even if the guess is a little short */
    SMALLEST_DUMP = 1024, /* the CPU itself fetches ahead among smaller records */
    /*
     * While record sizes vary, as with kernel chains, a wider range is also prefetched nearer by.
     */
    UNEVEN_RECORDS = 8,
    UNEVEN_PREFETCH_RECORDS = 3,
    UNEVEN_PREFETCH_BYTES = 1024,
};

void source_open(struct source *source, struct source_context *context,
                 const struct input_file *file, struct extent records)
{
    *source = (struct source){
        .context = context,
        .file = file,
        .early_end = records.early_end,
        .outer.place = {.file = file->name, .offset = records.start},
    };
    context->metadata.info.bytes_read += records.start;
    if (!file->mapping.data)
        return;
    bool few = context->input.files.count <= FEW_FILES;
    source->windows = windows_over(file->mapping, few ? WINDOW_BITS : SMALL_WINDOW_BITS);
    source->outer.next = file->mapping.data + records.start;
    source->outer.left = (size_t)(records.end - records.start);
    source->outer.ends_whole =
        !context->input.pipe_mode && !context->input.is_directory && !records.early_end;
}

void source_close(struct source *source)
{
    windows_free(&source->windows);
    ZSTD_freeDStream(source->decoder);
    array_free(&source->own_record);
}

static inline void advance(struct source *source, struct raw_input *feed, ptrdiff_t distance)
{
    feed->next += distance;
    feed->left -= (size_t)distance;
    if (feed == &source->outer) {
        feed->place.offset += (uint64_t)distance;
        source->context->metadata.info.bytes_read += (uint64_t)distance;
    }
}

static inline void enter_window(struct source *source, struct raw_input *feed)
{
    if (feed != &source->outer || !source->windows.items)
        return;
    struct chunk *window = window_at(&source->windows, feed->place.offset);
    if (window == feed->chunk)
        return;
    chunk_hold(&source->context->pool, window);
    chunk_pass(&source->context->pool, feed->chunk);
    feed->chunk = window;
    if (source->context->input.files.count == 1)
        source->context->pool.paging.coming = (struct bytes){window[1].data, window[1].size};
}

/* The free space after the feed's bytes, which move to a new buffer when there is little. */
static ZSTD_outBuffer make_room(struct source *source, struct raw_input *feed)
{
    size_t used = feed->chunk ? (size_t)(feed->next - feed->chunk->data) + feed->left : 0;
    if (!feed->chunk || used == CHUNK_BUFFER_SIZE) {
        struct chunk *fresh = chunk_take_buffer(&source->context->pool);
        if (feed->left)
            memcpy(fresh->data, feed->next, feed->left);
        if (feed->chunk && feed->chunk->holders > 1)
            buffer_set_aside(&source->context->pool.buffers, feed->chunk,
                             source->context->metadata.info.available_cpus);
        chunk_let_go(&source->context->pool, feed->chunk);
        feed->chunk = fresh;
        feed->next = fresh->data;
        used = feed->left;
    }
    return (ZSTD_outBuffer){.dst = feed->chunk->data + used, .size = CHUNK_BUFFER_SIZE - used};
}

static bool is_text(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] < ' ' && bytes[i] != '\n' && bytes[i] != '\t')
            return false;
    }
    return true;
}

static void begin_loss(struct source *source, struct raw_input *feed)
{
    feed->is_lost = true;
    feed->lost_at = feed->place;
    feed->saw_only_text =
        source->context->input.pipe_mode && is_text(feed->next, RECORD_HEADER_SIZE);
    /* The fault may be in the last record's size, which then hid others. */
    size_t back =
        feed->saw_only_text ? 0 : MIN(feed->last_size, (size_t)(feed->next - feed->chunk->data));
    advance(source, feed, 1 - (ptrdiff_t)back);
}

/* perf's own messages land in a piped recording when stderr goes the same way. They cost nothing.
 */
static void end_loss(struct source *source, struct raw_input *feed)
{
    if (feed->is_lost && !feed->saw_only_text)
        damage_note(&source->context->damage, feed->lost_at,
                    "a record's header has an impossible type or size");
    feed->is_lost = false;
}

static inline bool is_possible(const struct raw_record *raw)
{
    return raw->size >= RECORD_HEADER_SIZE && raw->type != 0 && raw->type < TYPE_LIMIT;
}

/* Steps to the next record that can be trusted. False if that takes more bytes. */
static bool find_record(struct source *source, struct raw_input *feed)
{
    for (; feed->left >= RECORD_HEADER_SIZE; advance(source, feed, 1)) {
        enter_window(source, feed);
        struct raw_record raw = raw_record_at(feed->next, source->context->input.swapped);
        bool found = false;
        if (is_possible(&raw) && feed->saw_only_text) {
            found = raw.type <= UINT8_MAX && feed->next[-1] == '\n';
        } else if (may_be_recognised(&raw)) {
            if (raw.size > feed->left && !feed->chunk->is_window)
                return false;
            found = raw.size <= feed->left && is_recognised(&source->context->metadata, &raw);
        }
        if (found) {
            end_loss(source, feed);
            return true;
        }
        feed->saw_only_text &= is_text(feed->next, 1);
    }
    return false;
}

/* The bytes that follow a record without being counted in its size. */
static uint64_t trailing_payload(const struct raw_record *raw)
{
    struct cursor body = raw_record_body(raw);
    if (raw->type == TYPE_AUXTRACE)
        return cursor_u64(&body);
    if (raw->type == TYPE_TRACING_DATA && raw->size <= TRACING_HEADER_SIZE_MAX)
        return cursor_u32(&body);
    return 0;
}

/* Not those that frame the others, that become the header, or that are written anew. */
static bool is_copied_at_once(const struct source *source, const struct raw_record *raw)
{
    switch (raw->type) {
    case TYPE_ATTR:
    case TYPE_FEATURE:
    case TYPE_FINISHED_ROUND:
    case TYPE_FINISHED_INIT:
    case TYPE_COMPRESSED:
    case TYPE_COMPRESSED2:
        return false;
    default:
        return source->context->metadata.transcript && !is_note(raw);
    }
}

/* Takes the next bytes of one of perf's own records, or of its payload. */
static void copy_own_record(struct source *source, const struct raw_input *feed, size_t size)
{
    struct text *record = &source->own_record;
    text_append(record, feed->next, size);
    if (feed->to_skip)
        return;
    transcript_add_record(source->context->metadata.transcript,
                          (struct bytes){(const uint8_t *)record->items, record->count});
    record->count = 0;
}

static inline void prefetch_later_records(struct raw_input *feed, size_t size)
{
    if (size != feed->last_size)
        feed->uneven_for = UNEVEN_RECORDS;
    if (size < SMALLEST_DUMP)
        return;
    prefetch_record(feed->next, feed->left, size * PREFETCH_RECORDS, PREFETCH_BYTES);
    if (feed->uneven_for) {
        feed->uneven_for--;
        prefetch_record(feed->next, feed->left, size * UNEVEN_PREFETCH_RECORDS - PREFETCH_BYTES,
                        UNEVEN_PREFETCH_BYTES);
    }
}

/* False if the feed has no whole record. */
static inline bool cut_record(struct source *source, struct raw_input *feed,
                              struct placed_record *record)
{
    if (feed->to_skip) {
        size_t size = (size_t)MIN(feed->to_skip, feed->left);
        feed->to_skip -= size;
        if (source->own_record.count)
            copy_own_record(source, feed, size);
        if (size && feed->skips_tracing_data)
            tracepoints_add_data(&source->context->metadata.tracepoints, feed->next, size);
        if (size)
            advance(source, feed, (ptrdiff_t)size);
    }
    for (;;) {
        if (feed->left < RECORD_HEADER_SIZE || (feed->is_lost && !find_record(source, feed)))
            return false;
        enter_window(source, feed);
        record->raw = raw_record_at(feed->next, source->context->input.swapped);
        if (is_possible(&record->raw) && (record->raw.size <= feed->left || !feed->ends_whole))
            break;
        begin_loss(source, feed);
    }
    size_t size = record->raw.size;
    if (size > feed->left)
        return false;
    prefetch_later_records(feed, size);
    record->chunk = feed->chunk;
    record->place = feed->place;
    if (record->raw.type >= TYPE_ATTR) {
        feed->to_skip = trailing_payload(&record->raw);
        feed->skips_tracing_data = record->raw.type == TYPE_TRACING_DATA;
        if (is_copied_at_once(source, &record->raw))
            copy_own_record(source, feed, size);
    }
    feed->last_size = feed->to_skip ? 0 : size;
    advance(source, feed, (ptrdiff_t)size);
    return true;
}

static void stop_decoder(struct source *source, const char *cause)
{
    struct place place = {.file = source->file->name, .offset = source->inner.place.offset};
    damage_note(&source->context->damage, place, cause);
    source->decoder_failed = true;
    source->is_draining = false;
    source->inner.left = 0;
}

static bool is_compressed(const struct raw_record *raw)
{
    return raw->type == TYPE_COMPRESSED || raw->type == TYPE_COMPRESSED2;
}

static void start_draining(struct source *source, const struct placed_record *record)
{
    if (source->decoder_failed)
        return;
    if (!source->decoder && !(source->decoder = ZSTD_createDStream()))
        out_of_memory();
    struct cursor body = raw_record_body(&record->raw);
    uint64_t size = record->raw.type == TYPE_COMPRESSED2 ? cursor_u64(&body) : body.left;
    if (source->has_no_more)
        size = MIN(size, body.left);
    source->compressed = (ZSTD_inBuffer){.src = cursor_take(&body, size), .size = (size_t)size};
    source->inner.place = record->place;
    source->inner.place.compressed = true;
    source->expanded = 0;
    source->is_draining = true;
    if (body.failed)
        stop_decoder(source, "compressed data is larger than its record, as when perf aborts");
}

static void drain(struct source *source)
{
    ZSTD_outBuffer room = make_room(source, &source->inner);
    size_t result = ZSTD_decompressStream(source->decoder, &room, &source->compressed);
    source->inner.left += room.pos;
    source->expanded += room.pos;
    source->is_draining = source->compressed.pos < source->compressed.size || room.pos == room.size;
    if (ZSTD_isError(result))
        stop_decoder(source, "the compressed data is corrupt, and all that follows depends on it");
    else if (source->expanded > EXPANSION_MAX)
        stop_decoder(source, "a compressed record expands to more than 512 MiB");
}

static bool read_more(struct source *source)
{
    if (source->file->stream < 0)
        return false;
    ZSTD_outBuffer room = make_room(source, &source->outer);
    ptrdiff_t count = read_stream(source->file->stream, room.dst, room.size);
    if (count < 0)
        source->early_end = strerror(errno);
    if (count <= 0)
        return false;
    source->outer.left += (size_t)count;
    return true;
}

/* A compressed record that the end of the input tore may still begin with whole blocks. */
static void drain_torn_record(struct source *source)
{
    const struct raw_input *feed = &source->outer;
    if (feed->is_lost || feed->left < RECORD_HEADER_SIZE + sizeof(uint64_t))
        return;
    struct placed_record record = {raw_record_at(feed->next, source->context->input.swapped),
                                   feed->chunk, feed->place};
    record.raw.size = (uint16_t)MIN(record.raw.size, feed->left);
    if (is_compressed(&record.raw) && is_possible(&record.raw))
        start_draining(source, &record);
}

/* Ends the feed, and says whether it stopped inside a record. */
static bool close_feed(struct source *source, struct raw_input *feed)
{
    bool is_torn = !feed->is_lost && (feed->left || feed->to_skip);
    feed->saw_only_text &= is_text(feed->next, feed->left);
    end_loss(source, feed);
    chunk_pass(&source->context->pool, feed->chunk);
    feed->chunk = NULL;
    return is_torn;
}

static void finish(struct source *source)
{
    bool is_torn = close_feed(source, &source->outer);
    is_torn |= close_feed(source, &source->inner);
    const char *cause = source->early_end;
    if (!cause && is_torn)
        cause = "its last record is incomplete";
    if (cause)
        damage_note_early_end(&source->context->damage, source->outer.place, cause);
}

bool source_next(struct source *source, struct placed_record *record)
{
    for (;;) {
        if (source->decoder && cut_record(source, &source->inner, record))
            return true;
        if (source->is_draining) {
            drain(source);
        } else if (cut_record(source, &source->outer, record)) {
            if (!is_compressed(&record->raw))
                return true;
            start_draining(source, record);
        } else if (source->has_no_more) {
            finish(source);
            return false;
        } else if (!read_more(source)) {
            source->has_no_more = true;
            drain_torn_record(source);
        }
    }
}
