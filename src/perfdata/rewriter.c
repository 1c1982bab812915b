#include "perfdata/rewriter.h"

#include "perfdata/metadata.h"
#include "perfdata/notes.h"

enum {
    BLOCK_SIZE = 256 << 10,
    REMARK_FRAMING = 8, /* its check and its size take no more */
};

void rewriter_open(struct rewriter *rewriter, struct transcript *transcript, int descriptor)
{
    rewriter->transcript = transcript;
    container_open(&rewriter->container, descriptor, transcript->swapped);
    rewriter->names = rewriter->remarks = rewriter->records = rewriter->final_names =
        rewriter->corrections = rewriter->scratch = (struct packer){.swapped = transcript->swapped};
}

static void move_to_note(struct packer *to, enum note_kind kind, struct packer *content)
{
    if (content->bytes.count)
        pack_note(to, kind, packed(content));
    content->bytes.count = 0;
}

static void end_block(struct rewriter *rewriter)
{
    struct packer *out = &rewriter->container.records;
    if (!rewriter->has_started)
        pack_start_note(out, rewriter->transcript->written_at);
    rewriter->has_started = true;
    move_to_note(out, NOTE_NAMES, &rewriter->names);
    move_to_note(out, NOTE_SAMPLES, &rewriter->remarks);
    pack_bytes(out, packed(&rewriter->records));
    if (rewriter->records.bytes.count)
        pack_record_end(out, pack_record_begin(out, TYPE_FINISHED_ROUND, 0));
    rewriter->records.bytes.count = 0;
}

static struct packer *fresh_scratch(struct rewriter *rewriter, struct bytes content)
{
    rewriter->scratch.bytes.count = 0;
    pack_bytes(&rewriter->scratch, content);
    return &rewriter->scratch;
}

static void commit(struct rewriter *rewriter)
{
    end_block(rewriter);
    if (!rewriter->has_sample_times && rewriter->last_time && !rewriter->container.is_pipe) {
        struct packer *times = fresh_scratch(rewriter, (struct bytes){0});
        pack_unsigned(times, rewriter->first_time, 8);
        pack_unsigned(times, rewriter->last_time, 8);
        container_add_feature(&rewriter->container, FEATURE_SAMPLE_TIME, packed(times));
    }
    container_commit(&rewriter->container);
}

void rewriter_commit(struct rewriter *rewriter)
{
    if (!rewriter->transcript->written_at)
        commit(rewriter);
}

static void end_block_if_full(struct rewriter *rewriter)
{
    if (rewriter->records.bytes.count >= BLOCK_SIZE)
        end_block(rewriter);
    if (container_is_due(&rewriter->container))
        commit(rewriter);
}

static void copy_event(struct rewriter *rewriter, const struct entry *event)
{
    struct packer *attr = fresh_scratch(rewriter, (struct bytes){event->data, event->split});
    attr_exchange_dump_for_chain((uint8_t *)attr->bytes.items, attr->bytes.count, attr->swapped);
    container_add_event(&rewriter->container, packed(attr),
                        (struct bytes){event->data + event->split, event->size - event->split});
}

/* They hold the attrs once more. */
static struct bytes rewrite_descriptions(struct rewriter *rewriter, struct cursor content)
{
    const uint8_t *start = content.next;
    struct packer *copy = fresh_scratch(rewriter, (struct bytes){start, content.left});
    uint32_t count = cursor_u32(&content);
    uint32_t attr_size = cursor_u32(&content);
    for (; count; count--) {
        const uint8_t *attr = cursor_take(&content, attr_size);
        if (content.failed)
            break;
        attr_exchange_dump_for_chain((uint8_t *)copy->bytes.items + (attr - start), attr_size,
                                     copy->swapped);
        uint32_t id_count = cursor_u32(&content);
        cursor_take(&content, cursor_u32(&content)); /* name */
        take_items(&content, id_count, 8);
    }
    return packed(copy);
}

/* The table and a pipe have the same entries, but for their type. */
static void copy_build_ids(struct rewriter *rewriter, struct cursor table)
{
    for (struct raw_record entry; take_build_id_entry(&table, &entry);) {
        struct cursor body = raw_record_body(&entry);
        cursor_take(&body, BUILD_ID_PATH_AT - RECORD_HEADER_SIZE);
        const char *path = cursor_string(&body);
        table_find_or_add(&rewriter->listed_paths, hash_bytes(path, strlen(path)))->number = 1;
        struct packer *copy = fresh_scratch(rewriter, (struct bytes){entry.data, entry.size});
        store_unsigned(copy->bytes.items, rewriter->container.is_pipe ? TYPE_BUILD_ID : 0, 4,
                       copy->swapped);
        pack_record_end(copy, 0);
        container_add_feature(&rewriter->container, FEATURE_BUILD_ID, packed(copy));
    }
}

static void copy_feature(struct rewriter *rewriter, uint64_t feature, struct cursor content)
{
    struct bytes bytes = {content.next, content.left};
    switch (feature) {
    case FEATURE_BUILD_ID:
        copy_build_ids(rewriter, content);
        return;
    case FEATURE_EVENT_DESCRIPTIONS:
        bytes = rewrite_descriptions(rewriter, content);
        break;
    case FEATURE_SAMPLE_TIME:
        rewriter->has_sample_times = true;
        break;
    /* These say how the old file was laid out. */
    case FEATURE_TRACE_INDEX:
    case FEATURE_DIRECTORY:
    case FEATURE_COMPRESSED:
        return;
    default:
        break;
    }
    if (feature < FEATURE_LIMIT)
        container_add_feature(&rewriter->container, (enum feature)feature, bytes);
}

static void copy_record(struct rewriter *rewriter, struct cursor bytes)
{
    struct raw_record record = raw_record_at(bytes.next, bytes.swapped);
    if (record.type == TYPE_BUILD_ID) {
        copy_build_ids(rewriter, bytes);
    } else if (record.type == TYPE_TRACING_DATA) {
        cursor_take(&bytes, record.size < bytes.left ? record.size : RECORD_HEADER_SIZE + 4);
        copy_feature(rewriter, FEATURE_TRACING_DATA, bytes);
    } else {
        pack_bytes(&rewriter->records, (struct bytes){bytes.next, bytes.left});
        end_block_if_full(rewriter);
    }
}

const struct entry *rewriter_advance(struct rewriter *rewriter)
{
    const struct entry *entry;
    while ((entry = transcript_peek(rewriter->transcript)) && entry->kind != ENTRY_SAMPLE) {
        struct cursor bytes = cursor_over(entry->data, entry->size, rewriter->records.swapped);
        if (entry->kind == ENTRY_EVENT)
            copy_event(rewriter, entry);
        else if (entry->kind == ENTRY_FEATURE)
            copy_feature(rewriter, entry->number, bytes);
        else
            copy_record(rewriter, bytes);
        transcript_pop(rewriter->transcript);
    }
    return entry;
}

struct words rewriter_recorded_chain(const struct rewriter *rewriter, const struct entry *sample)
{
    return (struct words){sample->data + sample->size - sample->chain_size, sample->chain_size / 8,
                          rewriter->records.swapped};
}

size_t rewriter_chain_limit(const struct entry *sample)
{
    size_t others = sample->size - sample->chain_size + 8;
    return (RECORD_SIZE_MAX - MIN(others, RECORD_SIZE_MAX)) / 8;
}

void rewriter_add_sample(struct rewriter *rewriter, const struct entry *sample, uint64_t time,
                         const uint64_t *chain, size_t count, struct bytes remark)
{
    if (rewriter->remarks.bytes.count + REMARK_FRAMING + remark.size > NOTE_CONTENT_MAX)
        end_block(rewriter);
    struct packer *out = &rewriter->records;
    size_t start = out->bytes.count;
    pack_bytes(out, (struct bytes){sample->data, sample->split});
    if (sample->has_chain) {
        pack_unsigned(out, count, 8);
        for (size_t i = 0; i < count && out->swapped; i++)
            pack_unsigned(out, chain[i], 8);
        text_append(&out->bytes, chain, out->swapped ? 0 : 8 * count);
    }
    pack_bytes(out, (struct bytes){sample->data + sample->split,
                                   sample->size - sample->split - sample->chain_size});
    store_unsigned(out->bytes.items + start + 6, out->bytes.count - start, 2, out->swapped);
    struct raw_record written = raw_record_at(packed(out).data + start, out->swapped);
    pack_remark(&rewriter->remarks, &written, remark);

    transcript_pop(rewriter->transcript);
    rewriter->first_time = rewriter->first_time ?: time;
    rewriter->last_time = MAX(rewriter->last_time, time);
    end_block_if_full(rewriter);
}

void rewriter_add_name(struct rewriter *rewriter, const struct stored_name *name)
{
    struct packer *entry = fresh_scratch(rewriter, (struct bytes){0});
    pack_stored_name(entry, name);
    if (rewriter->names.bytes.count + entry->bytes.count > NOTE_CONTENT_MAX)
        end_block(rewriter);
    pack_bytes(&rewriter->names, packed(entry));
}

void rewriter_correct_name(struct rewriter *rewriter, const struct stored_name *name)
{
    struct packer *entry = fresh_scratch(rewriter, (struct bytes){0});
    pack_stored_name(entry, name);
    if (rewriter->corrections.bytes.count + entry->bytes.count > NOTE_CONTENT_MAX)
        move_to_note(&rewriter->final_names, NOTE_FINAL_NAMES, &rewriter->corrections);
    pack_bytes(&rewriter->corrections, packed(entry));
}

void rewriter_add_build_id(struct rewriter *rewriter, const char *path, struct build_id id,
                           bool in_kernel)
{
    if (!table_find(&rewriter->listed_paths, hash_bytes(path, strlen(path))))
        container_add_build_id(&rewriter->container, path, id,
                               in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
}

int rewriter_close(struct rewriter *rewriter)
{
    move_to_note(&rewriter->final_names, NOTE_FINAL_NAMES, &rewriter->corrections);
    end_block(rewriter);
    pack_bytes(&rewriter->container.records, packed(&rewriter->final_names));
    pack_end_note(&rewriter->container.records, rewriter->final_names.bytes.count);
    commit(rewriter);
    container_close(&rewriter->container);
    array_free(&rewriter->names.bytes);
    array_free(&rewriter->remarks.bytes);
    array_free(&rewriter->records.bytes);
    array_free(&rewriter->final_names.bytes);
    array_free(&rewriter->corrections.bytes);
    array_free(&rewriter->scratch.bytes);
    table_free(&rewriter->listed_paths);
    return rewriter->container.problem;
}
