/* For the tests of the two Arm architectures: instructions as text, and code to look at. */
#pragma once

#include "arch/arch.h"

enum {
    TEST_CODE_ADDRESS = 0x10000,
};

struct decoding {
    const char *assembly;
    uint32_t encoding; /* as it lies in memory, read as a little-endian word */
    /* Such as "sp=sp-16; [sp+0]=x29; x0=?; if return x30", with code at TEST_CODE_ADDRESS. */
    const char *meaning;
};

/* `mode` is added to the address. */
void expect_decodings(const struct arch *arch, uint64_t mode, const struct decoding *decodings,
                      size_t count);

/* Decodes seeded random words, and checks that the results keep struct instruction's limits. */
void expect_sane_random_decodings(const struct arch *arch, uint64_t mode);

/* One segment, which may have an index of exception tables and one function with a name. */
struct test_code {
    struct code_view view;
    struct region segment, exception_index;
    struct code_function function;
};

/* The words lie at TEST_CODE_ADDRESS, and are borrowed. */
struct test_code test_code_of(const struct arch *arch, const uint32_t *words, size_t count);

/* Such as "cfa=sp+8 r4=[cfa-8] lr=[cfa-4]". */
const char *describe_row(const struct arch *arch, const struct row *row);
