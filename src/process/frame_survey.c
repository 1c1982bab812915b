#include "process/frame_survey.h"

enum {
    LARGEST_FRAME = 1 << 20,
};

static bool is_jit_code(const struct address_space *code, uint64_t address)
{
    const struct mapping *mapping = address_space_find(code, address);
    return mapping && mapping->module->kind == MODULE_ANONYMOUS;
}

static void note_caller(struct frame_survey *survey, uint32_t caller)
{
    for (size_t i = 0; i < survey->caller_count; i++) {
        if (survey->callers[i] == caller)
            return;
    }
    survey->callers[survey->caller_count++] = caller;
}

bool survey_shows_frames(struct frame_survey *survey, const struct address_space *code,
                         const struct sample_record *sample, uint64_t sp, uint64_t fp)
{
    struct region stack = {sample->stack.data, sample->stack.size, sp};
    size_t word = sample->abi == SAMPLE_ABI_32 ? 4 : 8;
    bool is_in_jit = is_jit_code(code, sample->ip);
    while (is_in_jit && !survey->has_seen_break && region_from(stack, fp).size >= 2 * word) {
        const uint8_t *record = region_from(stack, fp).data;
        uint64_t next = load_little_endian(record, word);
        uint64_t caller = load_little_endian(record + word, word);
        if (!is_jit_code(code, caller))
            break;
        survey->has_seen_break = next <= fp || next - fp > LARGEST_FRAME;
        if (survey->caller_count < SURVEY_CALLERS)
            note_caller(survey, (uint32_t)caller);
        fp = next;
    }
    return survey->caller_count == SURVEY_CALLERS && !survey->has_seen_break;
}
