#include "shadow.h"

#include <stdbool.h>
#include <string.h>

/* A landing pad or a `ret N` can also drop the arguments that were pushed for the call. */
enum {
    MOST_ARGUMENT_BYTES = 128
};

const struct frame *shadow_frame(const struct shadow *shadow, frame_id id)
{
    return &shadow->frames.items[id - 1];
}

static frame_id add_frame(struct shadow *shadow, struct frame frame)
{
    array_push(&shadow->frames, frame);
    return (frame_id)shadow->frames.count;
}

/* A frame for an address that is already on the stack. */
static frame_id add_stored(struct shadow *shadow, struct frame frame, const struct tracee *tracee)
{
    frame.address = tracee_word(tracee, frame.slot);
    return add_frame(shadow, frame);
}

static bool just_above(const struct frame *frame, uint64_t sp)
{
    return sp > frame->slot && sp - frame->slot <= MOST_ARGUMENT_BYTES;
}

/* The outermost frame of this stack that the new sp has just left behind. */
static frame_id frame_left_behind(const struct shadow *shadow, frame_id top, uint64_t sp)
{
    frame_id left = NO_FRAME;
    for (frame_id id = top; id != NO_FRAME; id = shadow_frame(shadow, id)->caller) {
        if (just_above(shadow_frame(shadow, id), sp))
            left = id;
    }
    return left;
}

/* The latest call, on any stack, that returns to this pc and sp: a setjmp or swapcontext. */
static frame_id frame_returning_again(const struct shadow *shadow, const struct step *step)
{
    for (frame_id id = (frame_id)shadow->frames.count; id != NO_FRAME; id--) {
        const struct frame *frame = shadow_frame(shadow, id);
        if (frame->pid == step->pid && frame->address == step->after->pc &&
            frame->slot + step->after->word_size == step->after->sp)
            return id;
    }
    return NO_FRAME;
}

static bool descends_from(const struct shadow *shadow, frame_id id, frame_id ancestor)
{
    while (id != NO_FRAME) {
        id = shadow_frame(shadow, id)->caller;
        if (id == ancestor)
            return true;
    }
    return false;
}

/* Jumps within a function, tail calls and a `ret` used as a jump stay under the top frame. */
static bool stays_under(const struct frame *top, const struct step *step)
{
    /* Any other `ret` to a lower sp changes fibers, whose stacks may share a mapping. */
    if (step->instruction.kind == INSTRUCTION_RETURN)
        return step->after->sp == top->slot;
    const struct mapping *stack = mappings_find(step->mappings, step->after->sp);
    bool other_stack = stack != NULL && top->slot >= stack->end;
    return step->after->sp <= top->slot && !other_stack;
}

static struct step_result jump_away(struct shadow *shadow, frame_id top, const struct step *step)
{
    const struct tracee *after = step->after;
    frame_id left = frame_left_behind(shadow, top, after->sp);
    frame_id again = frame_returning_again(shadow, step);
    /* `again` knows more: musl's sigsetjmp lives on with its return address off the stack. But it
     * may be from an earlier run of the function, which the live stack rules out. On i386 the sp
     * of a setjmp, with its argument pushed, can lie under the frames that it leaves. */
    if (left == NO_FRAME || descends_from(shadow, again, shadow_frame(shadow, left)->caller) ||
        (again != NO_FRAME && descends_from(shadow, top, shadow_frame(shadow, again)->caller)))
        left = again;
    struct frame planted = {.kind = FRAME_PLANTED, .pid = step->pid, .slot = after->sp};
    /* With no call to go back to, this is a new fiber's first instruction. */
    frame_id new_top =
        left != NO_FRAME ? shadow_frame(shadow, left)->caller : add_stored(shadow, planted, after);
    struct frame destination = {.kind = FRAME_PLANTED, .caller = new_top, .address = after->pc};
    return (struct step_result){new_top, add_frame(shadow, destination)};
}

static struct step_result transfer(struct shadow *shadow, frame_id top, const struct step *step)
{
    if (top == NO_FRAME || stays_under(shadow_frame(shadow, top), step))
        return (struct step_result){.top = top};
    const struct frame *frame = shadow_frame(shadow, top);
    if (frame->address == step->after->pc && just_above(frame, step->after->sp))
        return (struct step_result){.top = frame->caller};
    return jump_away(shadow, top, step);
}

/* Without the pop, it is a noreturn call to the function that happens to come next. */
static bool only_fetches_pc(const struct step *call)
{
    return call->after->pc == call->instruction.end &&
           tracee_next_instruction(call->after).kind == INSTRUCTION_POP;
}

struct step_result shadow_step(struct shadow *shadow, frame_id top, const struct step *step)
{
    switch (step->instruction.kind) {
    case INSTRUCTION_CALL:
        if (!only_fetches_pc(step))
            top = add_frame(shadow, (struct frame){.kind = FRAME_CALL,
                                                   .caller = top,
                                                   .pid = step->pid,
                                                   .address = step->instruction.end,
                                                   .slot = step->after->sp});
        break;
    case INSTRUCTION_RETURN:
    case INSTRUCTION_JUMP:
        return transfer(shadow, top, step);
    case INSTRUCTION_SYSTEM_CALL:
        /* Only a trampoline runs right above an interrupted frame, and it calls sigreturn. */
        if (top != NO_FRAME && shadow_frame(shadow, top)->kind == FRAME_INTERRUPTED)
            top = shadow_frame(shadow, top)->caller;
        break;
    case INSTRUCTION_POP:
    case INSTRUCTION_OTHER:
        break;
    }
    return (struct step_result){.top = top};
}

frame_id shadow_enter_handler(struct shadow *shadow, frame_id top, pid_t pid,
                              const struct tracee *tracee)
{
    struct frame interrupted = {.kind = FRAME_INTERRUPTED,
                                .caller = top,
                                .pid = pid,
                                .slot = tracee_interrupted_pc_slot(tracee)};
    struct frame trampoline = {.kind = FRAME_PLANTED,
                               .caller = add_stored(shadow, interrupted, tracee),
                               .pid = pid,
                               .slot = tracee->sp};
    return add_stored(shadow, trampoline, tracee);
}

unsigned shadow_frames_held(const struct shadow *shadow, frame_id top, const struct tracee *tracee,
                            const uint8_t *stack, size_t size)
{
    unsigned held = 0;
    for (frame_id id = top; id != NO_FRAME; id = shadow_frame(shadow, id)->caller, held++) {
        const struct frame *frame = shadow_frame(shadow, id);
        if (frame->slot < tracee->sp || frame->slot - tracee->sp + tracee->word_size > size ||
            memcmp(stack + (frame->slot - tracee->sp), &frame->address, tracee->word_size) != 0)
            break;
    }
    return held;
}
