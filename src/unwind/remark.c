#include "unwind/remark.h"

/* Files hold the positions in this list, so it only ever grows at its end. */
static const enum outcome stored_outcomes[] = {
    OUTCOME_COMPLETE,         OUTCOME_KERNEL_ONLY,    OUTCOME_RECORDED_CHAIN,
    OUTCOME_STITCHED,         OUTCOME_STACK_LIMIT,    OUTCOME_STACK_UNREADABLE,
    OUTCOME_BELOW_STACK,      OUTCOME_OTHER_STACK,    OUTCOME_MISSING_FILE,
    OUTCOME_FILE_MISMATCH,    OUTCOME_NO_UNWIND_INFO, OUTCOME_BAD_UNWIND_INFO,
    OUTCOME_UNKNOWN_REGISTER, OUTCOME_UNMAPPED_PC,    OUTCOME_SKID,
};
_Static_assert(COUNT_OF(stored_outcomes) == OUTCOME_COUNT, "append the new outcome to this list");

void remark_begin(struct packer *remark, enum outcome outcome, uint32_t borrowed_frames)
{
    size_t code = 0;
    while (stored_outcomes[code] != outcome)
        code++;
    remark->bytes.count = 0;
    pack_uleb(remark, code);
    pack_uleb(remark, borrowed_frames);
}

void remark_add_mark(struct packer *remark, uint32_t gap, uint64_t mark)
{
    pack_uleb(remark, gap);
    pack_uleb(remark, mark);
}

static void find_marked_frame(struct remark *remark, uint64_t first_candidate)
{
    remark->marked_frame =
        remark->marks.left ? first_candidate + (uint32_t)cursor_uleb(&remark->marks) : UINT64_MAX;
}

struct remark remark_open(struct bytes bytes)
{
    struct remark remark = {.marks = cursor_over(bytes.data, bytes.size, false),
                            .marked_frame = UINT64_MAX};
    uint64_t code = cursor_uleb(&remark.marks);
    remark.borrowed_frames = (uint32_t)cursor_uleb(&remark.marks);
    remark.is_present = !remark.marks.failed && code < COUNT_OF(stored_outcomes);
    if (remark.is_present) {
        remark.outcome = stored_outcomes[code];
        find_marked_frame(&remark, 0);
    }
    return remark;
}

uint64_t remark_take_mark(struct remark *remark)
{
    uint64_t mark = cursor_uleb(&remark->marks);
    find_marked_frame(remark, remark->marked_frame + 1);
    return mark;
}
