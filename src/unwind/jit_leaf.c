#include "unwind/jit_leaf.h"

#include "process/jit.h"
#include "unwind/registers.h"

enum {
    /* Holds the checks that V8 and HotSpot make before they build a frame. */
    PROLOGUE_SIZE = 64,
};

static uint64_t word_at(const struct walk *walk, size_t index)
{
    size_t size = walk->arch->word_size;
    return walk->window.size >= (index + 1) * size
               ? load_little_endian(walk->window.data + index * size, size)
               : 0;
}

static bool is_code(const struct walk *walk, uint64_t address)
{
    return address_space_find(walk->input->task->code, address) != NULL;
}

bool prepare_jit_leaf(struct walk *walk)
{
    const struct arch *arch = walk->arch;
    struct frame *frame = walk_frame(walk, 0);
    uint64_t fp;
    if (arch->link_register != NO_REGISTER ||
        !sampled_register(walk->input->sample, arch, arch->fp, &fp) || fp == frame->sp)
        return true;
    uint64_t start;
    if (word_at(walk, 0) == fp && is_code(walk, word_at(walk, 1))) {
        frame->sp += arch->word_size; /* it has pushed the pointer, and done nothing else */
    } else if (!is_code(walk, word_at(walk, 0))) {
        return true;
    } else if (!jit_map_name(frame->site->key.module->jit, frame->pc, &start) ||
               frame->pc - start >= PROLOGUE_SIZE) {
        /* It is about to return, or an old return address lies in a slot that it has not used. */
        return walk_stop(walk, OUTCOME_NO_UNWIND_INFO);
    }
    frame->rule = site_second_rule(walk->sites, frame->site);
    return true;
}
