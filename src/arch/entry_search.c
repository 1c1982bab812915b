/*
 * Finds where a frame was built when no symbol says so and the code never returns. It looks back
 * for instructions that grow the stack, and believes one only if a path leads from it to the goal
 * and the frame so built is a whole one.
 */
#include "arch/frames.h"

enum {
    SEARCH_DISTANCE = 8 << 10,
    PROLOGUE_SIZE = 64,
    MAX_CANDIDATES = 16,
    CANDIDATE_BUDGET = 3000,
    EVIDENCE_BUDGET = 200,
    VOTERS = 5,
};

/* How far an instruction moves sp by a constant. */
static int64_t stack_movement(const struct instruction *instruction, const struct arch *arch)
{
    for (size_t i = 0; i < instruction->effect_count && !instruction->conditional; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind == EFFECT_MOVE && effect->subject == arch->sp && effect->base == arch->sp)
            return effect->offset;
    }
    return 0;
}

/* Whether code at `start` runs into `later` without a branch or a call. */
static bool runs_into(struct code_reader *reader, uint64_t start, uint64_t later)
{
    struct instruction instruction;
    while (start < later && read_instruction(reader, start, &instruction) &&
           falls_through(&instruction) && !is_call(&instruction))
        start += instruction.length;
    return start == later;
}

/*
 * Bytes in the middle of an instruction can look like a push. Decoding soon falls into step, so
 * a true instruction is one that most decodings from further back arrive at.
 */
static bool starts_instruction(struct code_reader *reader, uint64_t address)
{
    unsigned step = reader->code->arch->code_alignment;
    unsigned votes = 0;
    for (unsigned i = 0; i < VOTERS; i++) {
        uint64_t at = address - MIN(address, PROLOGUE_SIZE + (uint64_t)i * step);
        struct instruction instruction;
        while (at < address)
            at += read_instruction(reader, at, &instruction) ? instruction.length : step;
        votes += at == address;
    }
    return votes > VOTERS / 2;
}

static int64_t stack_movement_at(struct code_reader *reader, uint64_t address)
{
    struct instruction instruction;
    if (!read_instruction(reader, address, &instruction))
        return 0;
    int64_t movement = stack_movement(&instruction, reader->code->arch);
    return movement && starts_instruction(reader, address) ? movement : 0;
}

/*
 * Moves `start` back to the first instruction that grows the stack in its straight run of code.
 * False if that run gives up stack, which no prologue does.
 */
static bool rewind_to_prologue(struct code_reader *reader, uint64_t *start)
{
    unsigned step = reader->code->arch->code_alignment;
    uint64_t first = *start;
    for (uint64_t at = *start - step; *start - at < PROLOGUE_SIZE && first - at < SEARCH_DISTANCE;
         at -= step) {
        int64_t movement = stack_movement_at(reader, at);
        if (!movement || !runs_into(reader, at, *start))
            continue;
        *start = at;
        if (movement > 0)
            return false;
    }
    return true;
}

/*
 * Whether a path that is making a call began where its function had no frame yet. Had it begun
 * later, the link register would not be saved; or, where calls push, there would be no frame record
 * and the stack would seem misaligned.
 */
static bool has_whole_frame(const struct path *path, const struct arch *arch)
{
    struct finding finding;
    if (!describe_path(path, arch, &finding))
        return false;
    if (arch->link_register != NO_REGISTER)
        return true;
    const struct rule *cfa = &finding.row.cfa;
    if (cfa->base == arch->fp)
        return cfa->kind == RULE_AT_REGISTER || cfa->offset == 2 * (int64_t)arch->word_size;
    return cfa->base == arch->sp && cfa->offset % USUAL_ALIGNMENT == 0;
}

/* Judges by the call that the path is in, or else by the next that it makes. */
static bool began_without_frame(const struct code_view *code, const struct path *from)
{
    struct explorer explorer;
    explorer_begin(&explorer, code, from->address, false, EVIDENCE_BUDGET);
    explorer.path = *from;
    const struct path *path;
    struct departure departure;
    while ((path = explorer_next(&explorer)) && !path->in_call)
        explorer_step(&explorer, &departure);
    struct path last_call = *from;
    last_call.in_call = true;
    last_call.machine.registers[code->arch->sp] = from->call_sp;
    bool began = has_whole_frame(path ? path : &last_call, code->arch);
    explorer_free(&explorer);
    return began;
}

bool frame_from_unknown_prologue(const struct code_view *code, struct goal goal,
                                 struct finding *finding)
{
    struct code_reader reader = {.code = code};
    unsigned candidates = 0;
    for (uint64_t start = goal.address;
         goal.address - start < SEARCH_DISTANCE && candidates < MAX_CANDIDATES;
         start -= code->arch->code_alignment) {
        /* The goal itself may come before the prologue. */
        if (start == goal.address ? goal.is_return : stack_movement_at(&reader, start) >= 0)
            continue;
        candidates++;
        struct path path;
        if (rewind_to_prologue(&reader, &start) &&
            find_path(code, start, goal, CANDIDATE_BUDGET, &path) &&
            path.doubt % DOUBT_SWITCH < DOUBT_COLD && began_without_frame(code, &path))
            return describe_path(&path, code->arch, finding);
    }
    return false;
}
