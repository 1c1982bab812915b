#include "unwind/jit_leaf.h"

#include "process/jit.h"
#include "unwind/memory.h"
#include "unwind/registers.h"
#include "unwind/walk.h"

enum {
    /* Holds the checks that V8 makes first, and ends before a frame can have an unused slot. */
    PROLOGUE_SIZE = 16,
};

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

static bool lies_in_other_function(const struct walk *walk, uint64_t address)
{
    const struct frame *frame = walk_frame(walk, 0);
    const struct module *module = frame->site->key.module;
    if (address_space_find(walk->input->task->code, address)->module != module)
        return true;
    struct jit_range own;
    struct jit_range other;
    return jit_function_at(module, frame->pc, &own) &&
           jit_function_at(module, address - 1, &other) && own.start != other.start;
}

/*
 * Inside its frame, a function's link register holds the return address in its frame record, or
 * that of its own last call. Any other return address there may be of a caller with no record.
 */
static bool link_register_agrees(const struct walk *walk, uint64_t fp)
{
    const struct arch *arch = walk->arch;
    const struct step_rule *rule = walk_frame(walk, 0)->rule;
    uint64_t saved =
        memory_peek_word(walk, fp + (uint64_t)(rule->cfa.offset + rule->return_address.offset));
    uint64_t link;
    if (!saved || !sampled_register(walk->input->sample, arch, arch->link_register, &link))
        return true;
    link &= walk->code_address_mask;
    return link == (saved & walk->code_address_mask) || !may_return_to(walk, link) ||
           !lies_in_other_function(walk, link);
}

bool prepare_jit_leaf(struct walk *walk)
{
    const struct arch *arch = walk->arch;
    struct frame *frame = walk_frame(walk, 0);
    uint64_t fp;
    if (!sampled_register(walk->input->sample, arch, arch->fp, &fp))
        return true;
    if (arch->link_register != NO_REGISTER)
        return link_register_agrees(walk, fp) || walk_stop(walk, OUTCOME_NO_UNWIND_INFO);
    if (fp == frame->sp)
        return true;
    uint64_t top = memory_peek_word(walk, frame->sp);
    struct jit_range function;
    if (top == fp && may_return_to(walk, memory_peek_word(walk, frame->sp + arch->word_size))) {
        frame->sp += arch->word_size; /* it has pushed the pointer, and done nothing else */
    } else if (!may_return_to(walk, top)) {
        return true;
    } else if (!jit_function_at(frame->site->key.module, frame->pc, &function) ||
               frame->pc - function.start >= PROLOGUE_SIZE) {
        /* It is about to return, or an old return address lies in a slot that it has not used. */
        return walk_stop(walk, OUTCOME_NO_UNWIND_INFO);
    }
    frame->rule = site_second_rule(walk->sites, frame->site);
    return true;
}
