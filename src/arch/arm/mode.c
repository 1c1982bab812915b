/*
 * Tells A32 from Thumb at an interrupted pc. perf records no status register and most libraries
 * are stripped, so without a symbol the code itself has to say. Nearly every A32 word starts with
 * the condition "always", and few words of Thumb code do.
 */
#include "arch/arm/decode.h"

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
    {0xffffffff, 0xe12fff1e, DECISIVE, true},  /* bx lr */
    {0xffffffff, 0xe49df004, DECISIVE, true},  /* pop {pc} */
    {0xffff8000, 0xe8bd8000, 6, true},         /* pop {..., pc} */
    {0xfffff000, 0xe5bcf000, DECISIVE, true},  /* the end of a PLT entry */
    {0x0ffffff0, 0x012fff10, DECISIVE, false}, /* other forms of bx */
    {0x0000ffff, 0x00004778, -DECISIVE, true}, /* Thumb's bx pc */
    {0x0000ffff, 0x00004770, -8, true},        /* Thumb's bx lr, in either half */
    {0xffff0000, 0x47700000, -DECISIVE, true},
    {0x8000ffff, 0x8000e8bd, -DECISIVE, true}, /* Thumb's pop {..., pc} */
    {0xff000000, 0xbd000000, -8, true},
    {0xf8000000, 0xe0000000, 4, false}, /* arithmetic, loads and stores */
    {0x0000ff00, 0x0000bd00, -8, true},
    {0xffff0000, 0xe92d0000, 3, false},  /* push */
    {0x0eff0000, 0x0a000000, 3, false},  /* a near branch forward */
    {0x0eff0000, 0x0aff0000, 4, false},  /* or back */
    {0xf0000000, 0xe0000000, 0, false},  /* also the start of many wide Thumb instructions */
    {0xfe000000, 0xf2000000, 0, false},  /* vector arithmetic */
    {0xfe000000, 0xf4000000, 0, false},  /* vector transfers, prefetches and barriers */
    {0xfe000000, 0xfa000000, -1, false}, /* blx */
    {0xf0000000, 0xf0000000, -6, false},
    {0x00000000, 0x00000000, -2, false}, /* a conditional instruction */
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
    if (code->function_at(code, address, &function) && function.name)
        return address | (function.start & THUMB_BIT);
    return evidence_for_a32(code->segment_at(code, address), address) > 0 ? address
                                                                          : address | THUMB_BIT;
}
