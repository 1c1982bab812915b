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

/*
 * The part of the captured stack in which a caller that has checked its addresses may read words
 * without a trace. It is empty for a walk that is traced.
 */
struct stack_words {
    const uint8_t *data;
    uint64_t start, end;
    uint64_t word_mask, alignment_mask;
};

static inline struct stack_words memory_stack_words(const struct walk *walk)
{
    /* Every read takes 8 bytes, and no sum of an address and a 32-bit offset may overflow. */
    size_t word = walk->arch->word_size;
    uint64_t start = walk->window.address;
    size_t size = walk->window.size - MIN(walk->window.size, sizeof(uint64_t) - word);
    uint64_t end = MIN(start + size, MIN(walk->highest_address, (uint64_t)INT64_MAX));
    return (struct stack_words){walk->window.data, start, walk->input->trace || !start ? 0 : end,
                                walk->highest_address, word - 1};
}

/* Whether `address` lies between two words. */
static inline bool stack_has_boundary(struct stack_words stack, uint64_t address)
{
    return address >= stack.start && address < stack.end && !(address & stack.alignment_mask);
}

/* The word must lie between `start` and `end`. */
static inline uint64_t stack_word_at(struct stack_words stack, uint64_t address)
{
    return load_little_endian(stack.data + (address - stack.start), 8) & stack.word_mask;
}

/* Any address will do. Always inlined, since a compiler may drop a call that only prefetches. */
static inline __attribute__((always_inline)) void stack_prefetch(struct stack_words stack,
                                                                 uint64_t address)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside the dump, as no pointer may */
    __builtin_prefetch((const void *)((uintptr_t)stack.data + (uintptr_t)(address - stack.start)));
}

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
