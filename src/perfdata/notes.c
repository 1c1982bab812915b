#include "perfdata/notes.h"

#include <limits.h>

#define SIGNATURE "perf-unwind"

enum {
    SMALLEST_NOTE = 80, /* perf 7 warns of a shorter record of this type */
    LONGEST_NAME = NOTE_CONTENT_MAX - 3 * PATH_MAX,
    NAME_IN_KERNEL = 1,
    NAME_IS_KNOWN = 2,
    NAME_IS_AMBIGUOUS = 4,
    NAME_HAS_TIME = 8,
    CHECKED_BYTES = 40,
};

void pack_note(struct packer *packer, enum note_kind kind, struct bytes content)
{
    size_t start = pack_record_begin(packer, TYPE_NOTE, (uint16_t)kind);
    pack_unsigned(packer, content.size, 8);
    pack_bytes(packer, content);
    array_resize(&packer->bytes, MAX(packer->bytes.count, start + SMALLEST_NOTE));
    pack_record_end(packer, start);
}

static struct cursor content_of(const struct raw_record *note)
{
    struct cursor body = raw_record_body(note);
    uint64_t size = cursor_u64(&body);
    return cursor_split(&body, size);
}

void pack_start_note(struct packer *packer, int64_t written_at)
{
    struct packer content = {.swapped = packer->swapped};
    pack_string(&content, SIGNATURE, sizeof SIGNATURE);
    pack_unsigned(&content, NOTES_VERSION, 4);
    pack_unsigned(&content, (uint64_t)written_at, 8);
    pack_note(packer, NOTE_START, packed(&content));
    array_free(&content.bytes);
}

void notes_read_start(struct notes *notes, const struct raw_record *record,
                      struct recording_info *info)
{
    struct cursor content = content_of(record);
    if (record->misc != NOTE_START || strcmp(cursor_string(&content), SIGNATURE) != 0)
        return;
    notes->version = cursor_u32(&content);
    int64_t original_written_at = (int64_t)cursor_u64(&content);
    info->is_unwound = true;
    info->has_original = original_written_at != 0;
    info->written_at = original_written_at ?: info->written_at;
}

void pack_end_note(struct packer *packer, uint64_t final_names_size)
{
    uint8_t content[8];
    store_unsigned(content, final_names_size, sizeof content, packer->swapped);
    pack_note(packer, NOTE_END, (struct bytes){content, sizeof content});
}

void pack_stored_name(struct packer *content, const struct stored_name *name)
{
    pack_uleb(content, name->id);
    pack_uleb(content, (name->in_kernel ? NAME_IN_KERNEL : 0U) |
                           (name->function ? NAME_IS_KNOWN : 0U) |
                           (name->is_ambiguous ? NAME_IS_AMBIGUOUS : 0U) |
                           (name->since ? NAME_HAS_TIME : 0U));
    if (name->since)
        pack_uleb(content, name->since);
    pack_uleb(content, name->offset);
    pack_uleb(content, name->function_offset);
    pack_uleb(content, name->line);
    pack_string(content, name->path, PATH_MAX);
    pack_string(content, name->function ?: "", LONGEST_NAME);
    pack_string(content, name->file ?: "", PATH_MAX);
}

static bool take_name(struct cursor *content, struct stored_name *name)
{
    name->id = (uint32_t)cursor_uleb(content);
    uint64_t flags = cursor_uleb(content);
    name->in_kernel = flags & NAME_IN_KERNEL;
    name->is_ambiguous = flags & NAME_IS_AMBIGUOUS;
    name->since = flags & NAME_HAS_TIME ? cursor_uleb(content) : 0;
    name->offset = cursor_uleb(content);
    name->function_offset = cursor_uleb(content);
    name->line = (uint32_t)cursor_uleb(content);
    name->path = cursor_string(content);
    const char *function = cursor_string(content);
    const char *file = cursor_string(content);
    name->function = flags & NAME_IS_KNOWN ? function : NULL;
    name->file = *file ? file : NULL;
    return !content->failed;
}

/* The content of the note that comes next, if it is of that kind; else a failed cursor. */
static struct cursor take_note(struct cursor *records, enum note_kind kind)
{
    if (records->left >= RECORD_HEADER_SIZE) {
        struct raw_record note = raw_record_at(records->next, records->swapped);
        if (note.type == TYPE_NOTE && note.misc == kind && note.size >= RECORD_HEADER_SIZE &&
            cursor_take(records, note.size))
            return content_of(&note);
    }
    cursor_fail(records);
    return *records;
}

static struct cursor last_bytes(struct cursor whole, uint64_t size)
{
    cursor_take(&whole, whole.left - size);
    return whole;
}

void notes_find_final_names(struct notes *notes, struct cursor records)
{
    struct cursor last = last_bytes(records, SMALLEST_NOTE);
    struct cursor end = take_note(&last, NOTE_END);
    uint64_t size = cursor_u64(&end);
    if (end.failed)
        return;
    records.left -= SMALLEST_NOTE;
    notes->final_notes = last_bytes(records, size);
    for (struct cursor rest = notes->final_notes; rest.left;) {
        struct cursor content = take_note(&rest, NOTE_FINAL_NAMES);
        struct stored_name name;
        for (const uint8_t *at = content.next; take_name(&content, &name); at = content.next) {
            array_push(&notes->final_names, at);
            if (!table_find(&notes->first_final_names, name.id))
                table_add(&notes->first_final_names, name.id)->number = notes->final_names.count;
        }
    }
}

bool notes_next_name(struct notes *notes, struct stored_name *name)
{
    size_t number = notes->next_final_name;
    if (!number) {
        if (!take_name(&notes->names, name))
            return false;
        struct table_slot *slot = table_find(&notes->first_final_names, name->id);
        if (!slot)
            return true;
        number = slot->number;
        table_remove(&notes->first_final_names, slot);
    }
    struct cursor content = notes->final_notes;
    cursor_take(&content, (size_t)(notes->final_names.items[number - 1] - content.next));
    bool is_whole = take_name(&content, name);
    bool goes_on = name->since && number < notes->final_names.count &&
                   !table_find(&notes->first_final_names, name->id);
    notes->next_final_name = goes_on ? number + 1 : 0;
    return is_whole;
}

bool notes_read(struct notes *notes, const struct raw_record *record, struct chunk *chunk,
                struct chunk_pool *pool)
{
    struct cursor content = content_of(record);
    notes->has_ended |= record->misc == NOTE_END;
    if (record->misc == NOTE_NAMES)
        notes->names = content;
    if (record->misc == NOTE_SAMPLES) {
        chunk_hold(pool, chunk);
        chunk_let_go(pool, notes->remarks_chunk);
        notes->remarks_chunk = chunk;
        notes->remarks = content;
    }
    return !content.failed;
}

/* Hashes a sample's size, thread and time, so that no sample gets another's remark. */
static uint32_t check_of(const struct raw_record *sample)
{
    uint64_t check = 0;
    for (size_t at = 0; at + 8 <= MIN(sample->size, CHECKED_BYTES); at += 8)
        check = (check ^ load_unsigned(sample->data + at, 8, sample->swapped)) *
                UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)(check >> 32);
}

void pack_remark(struct packer *content, const struct raw_record *sample, struct bytes remark)
{
    pack_unsigned(content, check_of(sample), 4);
    pack_uleb(content, remark.size);
    pack_bytes(content, remark);
}

struct bytes notes_remark_on(struct notes *notes, const struct raw_record *sample)
{
    struct cursor *remarks = &notes->remarks;
    for (uint32_t wanted = check_of(sample); remarks->left;) {
        uint32_t check = cursor_u32(remarks);
        uint64_t size = cursor_uleb(remarks);
        struct cursor remark = cursor_split(remarks, size);
        if (check == wanted)
            return (struct bytes){remark.next, remark.left};
    }
    return (struct bytes){0};
}

void notes_free(struct notes *notes, struct chunk_pool *pool)
{
    chunk_let_go(pool, notes->remarks_chunk);
    array_free(&notes->final_names);
    table_free(&notes->first_final_names);
}
