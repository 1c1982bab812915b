/*
 * The only way in which a walk reads its target: the captured stack, the read-only bytes of mapped
 * files, and copies of JIT code. A refused read returns false and sets the walk's outcome.
 */
#pragma once

#include "base/numbers.h"
#include "unwind/walk_state.h"

/* `size` is 1 to 8. `frame` is the one whose rule asks. */
bool memory_read(struct walk *walk, const struct frame *frame, uint64_t address, size_t size,
                 uint64_t *value);

/*
 * A word of the captured stack that the walk can do without, so no refusal is an outcome. It is 0
 * outside the window, which matches no pointer and no return address.
 */
uint64_t memory_peek_word(const struct walk *walk, uint64_t address);

/* Whether `address` may lie above sp on the sampled stack, within the dump or beyond it. */
bool memory_is_on_stack(const struct walk *walk, uint64_t address);

/* memory_read() for a word, with the common case inline. */
static inline bool memory_read_word(struct walk *walk, const struct frame *frame, uint64_t address,
                                    uint64_t *value)
{
    size_t size = walk->arch->word_size == 8 ? 8 : 4;
    struct bytes stack = region_from(walk->window, address);
    if (__builtin_expect(stack.size < size || walk->input->trace, 0))
        return memory_read(walk, frame, address, size, value);
    *value = size == 8 ? load_little_endian(stack.data, 8) : load_little_endian(stack.data, 4);
    walk->needed_end = MAX(walk->needed_end, address + size);
    return true;
}
