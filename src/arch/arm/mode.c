/*
 * Tells A32 from Thumb at an interrupted pc. perf records no status register and most libraries
 * are stripped, so without a symbol the code itself has to say. Nearly every A32 word starts with
 * the condition "always", and few words of Thumb code do.
 */
#include "arch/arm/arm.h"

enum {
    WORDS_WEIGHED = 12, /* in each direction */
    DECISIVE = 12,
};

/* The first that matches applies. A weight is about log2 of the odds that the word is A32. */
static const struct clue {
    uint32_t mask, value;
    int weight;
    bool ends_function; /* so the instruction set may change after it */
} clues[] = {
    /* A32's returns, the ends of its stubs, veneers and switches, and other exchanges. */
    {0xffffffff, 0xe12fff1e, DECISIVE, true},
    {0xffffffff, 0xe49df004, DECISIVE, true},
    {0xfffff000, 0xe8bd8000, 8, true},
    {0xfffdf000, 0xe5bcf000, DECISIVE, true},
    {0xfff0fff0, 0xe080f000, DECISIVE, true},
    {0x0fffffd0, 0x012fff10, DECISIVE, false},
    /* Thumb's: bx pc, bx lr, and pop {..., pc}, in either half. */
    {0x0000ffff, 0x00004778, -DECISIVE, true},
    {0x0000ffff, 0x00004770, -DECISIVE, true},
    {0xffff0000, 0x47700000, -DECISIVE, true},
    {0xf000ffff, 0x8000e8bd, -DECISIVE, true},
    {0xffff8000, 0xe8bd8000, -DECISIVE, false},
    {0xff000000, 0xbd000000, -8, true},
    {0x0000ff00, 0x0000bd00, -8, true},
    /* A32's near branches, forward and back, and its switches. */
    {0x0eff0000, 0x0a000000, 4, false},
    {0x0eff0000, 0x0aff0000, 5, false},
    {0x0ffff000, 0x008ff000, 6, false},
    /* vmrs, whose halves are in the other order in Thumb; then A32's prefetch. */
    {0xffffffff, 0xeef1fa10, 4, false},
    {0xffffffff, 0xfa10eef1, -DECISIVE, false},
    {0x0000ffff, 0x0000fa10, -DECISIVE, false},
    {0xff70f000, 0xf550f000, 6, false},
    /* A32 seldom has pc where Thumb starts most wide instructions. */
    {0x0800f000, 0x0000f000, -5, false},
    /* The condition "always": arithmetic, common transfers, floating point. */
    {0xffffa000, 0xe92d0000, 4, false},
    {0xfc000000, 0xe0000000, 4, false},
    {0xffa00000, 0xe5800000, 4, false},
    {0xfc000e00, 0xec000a00, 1, false},
    {0xfe000000, 0xe4000000, 1, false},
    /* The rest of it looks like Thumb's branches back and wide instructions. */
    {0xf0000000, 0xe0000000, -1, false},
    /* No condition: vector arithmetic and transfers, barriers, calls. */
    {0xfec00000, 0xf2400000, -1, false},
    {0xfe000000, 0xf2000000, 1, false},
    {0xff0f0000, 0xf40f0000, -6, false},
    {0xff10000d, 0xf400000d, 2, false},
    {0xfe000000, 0xf4000000, 0, false},
    {0xfe000000, 0xfa000000, -1, false},
    {0xf0000000, 0xf0000000, -6, false},
    /* Other conditions: rare ones, then the usual moves, sums and transfers, then the rest. */
    {0xc0000000, 0x40000000, -5, false},
    {0x0dff0000, 0x01a00000, 4, false},
    {0x0df00000, 0x00800000, 1, false},
    {0x0fa00000, 0x05800000, 2, false},
    {0xce800000, 0x04800000, 1, false},
    {0x00000000, 0x00000000, -2, false},
};

static const struct clue *clue_at(struct region code, uint64_t address)
{
    uint32_t word = code_at(code, address, 4);
    const struct clue *clue = clues;
    while ((word & clue->mask) != clue->value)
        clue++;
    return clue;
}

/* Nearer words count for more, since not every end of a function is recognised. */
static int evidence_for_a32(struct region code, uint64_t address)
{
    int evidence = 0;
    for (int i = 0; i < WORDS_WEIGHED; i++) {
        const struct clue *clue = clue_at(code, address + 4 * (uint64_t)i);
        evidence += clue->weight * (WORDS_WEIGHED - i) * 2;
        if (clue->ends_function)
            break;
    }
    for (int i = 1; i < WORDS_WEIGHED; i++) {
        const struct clue *clue = clue_at(code, address - 4 * (uint64_t)i);
        if (clue->ends_function)
            break;
        evidence += clue->weight * (WORDS_WEIGHED - i);
    }
    return evidence;
}

uint64_t arm_add_mode(const struct code_view *code, uint64_t address)
{
    struct code_function function;
    if (address % 4)
        return address | THUMB_BIT;
    struct region segment = code->segment_at(code, address);
    /* A stub or veneer that is entered from Thumb has one symbol for both of its parts. */
    if (thumb_enters_a32(code_at(segment, address - 4, 4)))
        return address;
    if (code->function_at(code, address, &function) && function.name)
        return address | (function.start & THUMB_BIT);
    return evidence_for_a32(segment, address) > 0 ? address : address | THUMB_BIT;
}
