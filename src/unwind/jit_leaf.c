#include "unwind/jit_leaf.h"

#include "process/jit.h"
#include "unwind/registers.h"
#include "unwind/walk.h"

enum {
    /* Holds the checks that V8 makes first, and ends before a frame can have an unused slot. */
    PROLOGUE_SIZE = 16,
};

static uint64_t word_at(const struct walk *walk, size_t index)
{
    size_t size = walk->arch->word_size;
    return walk->window.size >= (index + 1) * size
               ? load_little_endian(walk->window.data + index * size, size)
               : 0;
}

/*
 * Compiled code calls JIT code only through a pointer. A run time's own routines, which have no
 * CFI, also get there by way of one another.
 */
static bool may_return_to(const struct walk *walk, uint64_t address)
{
    const struct mapping *mapping = address_space_find(walk->input->task->code, address);
    if (!mapping)
        return false;
    struct site_key key = {.offset = address, .arch = walk->arch, .is_return = true};
    const struct site *site = site_in_mapping(walk->sites, mapping, key, walk->input->time);
    return site->call.kind == CALL_ANYWHERE ||
           (site->call.kind == CALL_DIRECT && site->rule->method != METHOD_CFI);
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
    if (word_at(walk, 0) == fp && may_return_to(walk, word_at(walk, 1))) {
        frame->sp += arch->word_size; /* it has pushed the pointer, and done nothing else */
    } else if (!may_return_to(walk, word_at(walk, 0))) {
        return true;
    } else if (!jit_map_name(frame->site->key.module->jit, frame->pc, &start) ||
               frame->pc - start >= PROLOGUE_SIZE) {
        /* It is about to return, or an old return address lies in a slot that it has not used. */
        return walk_stop(walk, OUTCOME_NO_UNWIND_INFO);
    }
    frame->rule = site_second_rule(walk->sites, frame->site);
    return true;
}
