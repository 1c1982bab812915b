/* The shadow call stack: what was really called, learnt from the instructions executed and from
 * nothing else. It reads no CFI, symbol or frame pointer.
 *
 * Frames form a tree that only grows, one frame for each call made. A thread's stack is the path
 * from its top frame to a root, so a fork shares it, and a fiber or a setjmp keeps it alive. */
#pragma once

#include "base/array.h"
#include "mappings.h"
#include "tracee.h"

#include <stdint.h>

/* Frames are numbered from 1. */
typedef uint32_t frame_id;
enum {
    NO_FRAME = 0
};

enum frame_kind {
    FRAME_CALL,        /* `address` follows a call */
    FRAME_INTERRUPTED, /* `address` was about to run when a signal came */
    FRAME_PLANTED,     /* no call pushed `address`: a signal trampoline, the end of a fiber */
};

struct frame {
    enum frame_kind kind;
    frame_id caller;
    pid_t pid;
    uint64_t address; /* where execution goes on when the frame is left */
    uint64_t slot;    /* where on the stack that address was stored */
};

struct shadow {
    ARRAY(struct frame) frames;
};

/* One instruction's execution. */
struct step {
    pid_t pid;
    struct instruction instruction;
    const struct tracee *after;
    const mapping_list *mappings;
};

struct step_result {
    frame_id top;
    /* After longjmp, a throw or a fiber switch: a frame for the place jumped to, else NO_FRAME.
     * A function that jumps so makes this place its caller on the way. */
    frame_id destination;
};

const struct frame *shadow_frame(const struct shadow *shadow, frame_id id);

struct step_result shadow_step(struct shadow *shadow, frame_id top, const struct step *step);

/* Returns the top frame at the first instruction of a signal handler. */
frame_id shadow_enter_handler(struct shadow *shadow, frame_id top, pid_t pid,
                              const struct tracee *tracee);

/* How many frames, from `top` outwards, still have their address in this dump of the stack. */
unsigned shadow_frames_held(const struct shadow *shadow, frame_id top, const struct tracee *tracee,
                            const uint8_t *stack, size_t size);
