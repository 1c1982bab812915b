#include "truth_file.h"

#include <inttypes.h>

static uint32_t mapping_number(const mapping_list *mappings, uint64_t address)
{
    const struct mapping *mapping = mappings_find(mappings, address);
    return mapping != NULL ? mapping->number : 0;
}

uint32_t truth_file_mapping(struct truth_file *truth, const struct mapping *mapping,
                            uint64_t load_bias)
{
    fprintf(truth->file, "mapping %" PRIx64 " %" PRIx64 " %" PRIx64 " %s\n", mapping->start,
            mapping->offset, load_bias, mapping->path);
    return ++truth->mapping_count;
}

void truth_file_new_frames(struct truth_file *truth, const struct shadow *shadow,
                           const mapping_list *mappings)
{
    static const char *const kind_names[] = {
        [FRAME_CALL] = "call", [FRAME_INTERRUPTED] = "interrupted", [FRAME_PLANTED] = "planted"};
    while (truth->frame_count < shadow->frames.count) {
        const struct frame *frame = shadow_frame(shadow, ++truth->frame_count);
        /* A call can be the last instruction of its mapping. */
        uint64_t inside = frame->address - (frame->kind == FRAME_CALL ? 1 : 0);
        fprintf(truth->file, "frame %" PRIx64 " %" PRIu32 " %" PRIu32 " %s\n", frame->address,
                mapping_number(mappings, inside), frame->caller, kind_names[frame->kind]);
    }
}

void truth_file_sample(struct truth_file *truth, uint64_t pc, const mapping_list *mappings,
                       frame_id top, unsigned held)
{
    fprintf(truth->file, "sample %" PRIx64 " %" PRIu32 " %" PRIu32 " %u\n", pc,
            mapping_number(mappings, pc), top, held);
}

void truth_file_jump(struct truth_file *truth, frame_id frame, frame_id destination)
{
    fprintf(truth->file, "jump %" PRIu32 " %" PRIu32 "\n", frame, destination);
}
