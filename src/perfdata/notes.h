/*
 * What we add to a perf.data: records of a type that perf has retired and skips, told apart by
 * their `misc` field. docs/formats.md has the layout. A file with notes is in time order.
 */
#pragma once

#include "base/table.h"
#include "perfdata/chunks.h"
#include "perfdata/info.h"
#include "perfdata/packer.h"
#include "perfdata/record.h"

enum {
    NOTES_VERSION = 1,
    STORED_NAME_SIZE_MIN = 8,
    NOTE_CONTENT_MAX = RECORD_SIZE_MAX - 3 * RECORD_HEADER_SIZE,
};

enum note_kind {
    NOTE_START = 0x7500,
    NOTE_NAMES,       /* of code that nothing else will name later; see struct stored_name */
    NOTE_SAMPLES,     /* a remark on each sample from here to the next such note */
    NOTE_FINAL_NAMES, /* those that turned out otherwise than was first known */
    NOTE_END,
};

static inline bool is_note(const struct raw_record *record)
{
    return record->type == TYPE_NOTE && record->misc >> 8 == NOTE_START >> 8;
}

/* Writing. */
void pack_note(struct packer *packer, enum note_kind kind, struct bytes content);
void pack_start_note(struct packer *packer, int64_t written_at);
/* Comes last, after so many bytes of NOTE_FINAL_NAMES. */
void pack_end_note(struct packer *packer, uint64_t final_names_size);
/* Each adds to the content of a note. A name is cut to fit into one. */
void pack_stored_name(struct packer *content, const struct stored_name *name);
void pack_remark(struct packer *content, const struct raw_record *sample, struct bytes remark);

/* Reading. All zeroes has met no note. */
struct notes {
    unsigned version; /* 0 before NOTE_START */
    bool has_ended;
    struct cursor names, remarks;       /* those still to be taken */
    struct chunk *remarks_chunk;        /* held */
    ARRAY(const uint8_t *) final_names; /* where each starts */
    struct table first_final_names;     /* by id, one more than an index in those */
    size_t next_final_name;             /* likewise, while an id has more of them; else 0 */
    struct cursor final_notes;
};

/* Ignores all but a NOTE_START. */
void notes_read_start(struct notes *notes, const struct raw_record *record,
                      struct recording_info *info);
/* Looks at the end of a mapped file's records. */
void notes_find_final_names(struct notes *notes, struct cursor records);
/* Takes any later note, which lies in `chunk`. False if it is malformed. */
bool notes_read(struct notes *notes, const struct raw_record *record, struct chunk *chunk,
                struct chunk_pool *pool);
static inline bool notes_have_name(const struct notes *notes)
{
    return notes->names.left || notes->next_final_name;
}
/* While there is one. False if it is malformed. */
bool notes_next_name(struct notes *notes, struct stored_name *name);
/* Empty if the sample has none, as after damage. It lies in `remarks_chunk`. */
struct bytes notes_remark_on(struct notes *notes, const struct raw_record *sample);
void notes_free(struct notes *notes, struct chunk_pool *pool);
