#include "process/remapped_text.h"

#include "base/memory.h"
#include "base/numbers.h"

/* The ends of a program's segment may be rounded outwards to huge pages. */
static bool is_rounded_from(uint64_t rounded, uint64_t exact)
{
    return rounded % HUGE_PAGE_SIZE == 0 &&
           MAX(rounded, exact) - MIN(rounded, exact) < HUGE_PAGE_SIZE;
}

bool is_copy_of_text(const struct remapping_evidence *evidence, const struct address_space *code,
                     const struct mapping_record *anonymous)
{
    uint64_t start = anonymous->start;
    uint64_t end = add_saturating(start, anonymous->length);
    const struct mapping *text = address_space_overlap(code, start, end - 1);
    if (!text || text->module->kind != MODULE_FILE || anonymous->synthesized)
        return false;
    if (text->module == evidence->program)
        return (start >= text->start || is_rounded_from(start, text->start)) &&
               (end <= text->end || is_rounded_from(end, text->end));
    return start >= text->start && end <= text->end && !text->is_abandoned &&
           anonymous->length <= evidence->last_buffer_size;
}

bool find_replaced_text(const struct remapping_evidence *evidence, const struct address_space *code,
                        const struct mapping_record *piece, struct mapping_record *text)
{
    if (!piece->synthesized || !piece->inode || piece->inode != evidence->last_inode ||
        piece->start - piece->file_offset != evidence->last_bias)
        return false;
    const struct mapping *between = address_space_find(code, evidence->last_end);
    if (!between || between->module->kind != MODULE_ANONYMOUS ||
        between->start != evidence->last_end || between->end != piece->start)
        return false;
    *text = *piece;
    text->start = between->start;
    text->length = between->end - between->start;
    text->file_offset = between->start - evidence->last_bias;
    text->executable = true;
    text->changeable = false;
    return true;
}

/* A library's data follows its text, so whatever else comes to lie there shows that it is gone. */
static void note_abandoned_library(struct address_space **code, const struct mapping_record *record)
{
    const struct mapping *below = address_space_find(*code, record->start - 1);
    if (!below || below->module->kind != MODULE_FILE || below->is_abandoned ||
        record->length <= below->end - record->start ||
        strcmp(below->module->path, record->path) == 0)
        return;
    struct mapping abandoned = *below;
    abandoned.is_abandoned = true;
    address_space_map(code, abandoned);
}

void remapping_observe(struct remapping_evidence *evidence, struct address_space **code,
                       const struct mapping_record *record, bool is_anonymous)
{
    note_abandoned_library(code, record);
    if (!is_anonymous) {
        evidence->last_inode = record->inode;
        evidence->last_bias = record->start - record->file_offset;
        evidence->last_end = record->start + record->length;
    } else if (!record->executable) {
        evidence->last_buffer_size = record->length;
    }
}
