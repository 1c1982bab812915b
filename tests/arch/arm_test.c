#include "analysis/analysis.h"
#include "arch/arm/arm.h"
#include "arch/arm_support.h"
#include "cfi/expression.h"
#include "support/support.h"

#include <criterion/criterion.h>

static const struct arch *const arch = &arch_arm;

enum {
    CODE = TEST_CODE_ADDRESS,
    /* The words of a function with a table: its code, its index entry, and its extended entry. */
    INDEX_WORD = 3,
    TABLE_WORD = 5,
    TABLE_SIZE = 3,
    IN_TABLE = 4, /* as an index entry's second word */
    RETURN_ADDRESS = CODE + 8 + THUMB_BIT,
};

/* `address` is in: push {r4, lr}; movs r0, #1; bl; movs r0, #2; pop {r4, pc} */
static const char *table_row_at(uint32_t entry, const uint32_t table[TABLE_SIZE], uint64_t address)
{
    uint32_t words[TABLE_WORD + TABLE_SIZE] = {0x2001b510, 0xf800f000, 0xbd102002, 0x7ffffff4,
                                               entry};
    memcpy(&words[TABLE_WORD], table, TABLE_SIZE * sizeof *table);
    struct test_code code = test_code_of(arch, words, COUNT_OF(words));
    code.exception_index = (struct region){(uint8_t *)&words[INDEX_WORD], 8, CODE + 4 * INDEX_WORD};
    struct row row;
    return arch->table_row(&code.view, address, address == RETURN_ADDRESS, &row)
               ? describe_row(arch, &row)
               : "none";
}

Test(arm, runs_exception_table_entries)
{
    static const struct {
        uint32_t entry, table[TABLE_SIZE];
        const char *row;
    } cases[] = {
        {0x8002a9b0, {0}, "cfa=sp+24 r4=[cfa-12] r5=[cfa-8] lr=[cfa-4]"},
        {0x80978408, {0}, "cfa=r7+8 r7=[cfa-8] lr=[cfa-4]"},
        {0x80c981a8, {0}, "cfa=sp+24 r4=[cfa-8] lr=[cfa-4]"},
        {IN_TABLE, {0x8101b281, 0x01b108a8}, "cfa=sp+1044 r3=[cfa-12] r4=[cfa-8] lr=[cfa-4]"},
        {IN_TABLE, {0x81019b42, 0x8680b0b0}, "cfa=[r11-8] r11=[r11-12] lr=[r11-4]"},
        /* With a personality routine. */
        {IN_TABLE, {0x1234, 0x01d00141, 0xa8b0b0b0}, "cfa=sp+16 r4=[cfa-8] lr=[cfa-4]"},
        {1, {0}, "none"},                 /* cannot unwind */
        {0x808000b0, {0}, "none"},        /* refuses to */
        {0x80b0b0b0, {0}, "none"},        /* saves no return address */
        {IN_TABLE, {0x81ffa8b0}, "none"}, /* longer than the segment */
        {0x40000000, {0}, "none"},        /* outside it */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(table_row_at(cases[i].entry, cases[i].table, RETURN_ADDRESS),
                         cases[i].row);
}

Test(arm, uses_no_exception_table_in_a_prologue_or_an_epilogue)
{
    static const uint32_t pops_r4_lr = 0x80a8b0b0;
    static const uint32_t table[TABLE_SIZE];
    cr_expect_str_eq(table_row_at(pops_r4_lr, table, CODE + THUMB_BIT), "none");
    cr_expect_str_eq(table_row_at(pops_r4_lr, table, CODE + 2 + THUMB_BIT),
                     "cfa=sp+8 r4=[cfa-8] lr=[cfa-4]");
    cr_expect_str_eq(table_row_at(pops_r4_lr, table, CODE + 10 + THUMB_BIT), "none");
}

Test(arm, takes_a_start_only_from_an_entry_that_linkers_never_merge)
{
    static const uint32_t entries[] = {IN_TABLE, 1, 0x80a8b0b0};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        const uint32_t words[] = {0, 0x7ffffffc, entries[i]};
        struct test_code code = test_code_of(arch, words, COUNT_OF(words));
        code.exception_index = (struct region){(const uint8_t *)&words[1], 8, CODE + 4};
        cr_expect_eq(arch->table_function_start(&code.view, CODE + 2), i ? 0 : CODE);
        cr_expect_eq(arch->table_function_start(&code.view, CODE - 2), 0);
    }
}

Test(arm, any_exception_table_gives_a_return_address_or_nothing)
{
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        uint32_t table[TABLE_SIZE];
        for (size_t word = 0; word < TABLE_SIZE; word++)
            table[word] = (uint32_t)next_random(&seed);
        table[0] = 0x81020000 | (table[0] & 0xffff);
        const char *row = table_row_at(IN_TABLE, table, RETURN_ADDRESS);
        cr_assert(strcmp(row, "none") == 0 || strstr(row, "lr=") || strstr(row, "pc="), "%s", row);
    }
}

Test(arm, tells_the_instruction_sets_apart_up_to_their_border)
{
    static const uint32_t words[] = {
        0xb083b530, 0x680b4604, 0xd1fb2b00, 0xe8bdb003, 0x30014030, 0xbf004770, /* Thumb */
        0xe1a0c000, 0xf5d1f040, 0x14d13001, 0xed910b0a, 0xe2522040, 0xe12fff1e, /* A32 */
        0xf7ffb508, 0x3001fffd, 0xbf00bd08,                                     /* Thumb */
    };
    struct test_code code = test_code_of(arch, words, COUNT_OF(words));
    for (uint64_t i = 0; i < COUNT_OF(words); i++)
        cr_expect_eq(arch->add_mode(&code.view, CODE + 4 * i), CODE + 4 * i + (i < 6 || i >= 12));
    code.function = (struct code_function){CODE + THUMB_BIT, sizeof words, "says_thumb"};
    cr_expect_eq(arch->add_mode(&code.view, CODE + 24), CODE + 24 + THUMB_BIT);
}

Test(arm, leaves_thumb_within_a_symbol_only_after_a_whole_exchange)
{
    static const uint32_t words[] = {
        0x46c04778, 0xe51ff004, /* bx pc; nop */
        0xe7fd4778, 0xe51ff004, /* bx pc; b .-2 */
        0xe9cd2000, 0x20014778, /* movs r0, #0; strd r4, r7, [sp, #480]; movs r0, #1 */
        0xbf004770,
    };
    struct test_code code = test_code_of(arch, words, COUNT_OF(words));
    code.function = (struct code_function){CODE + THUMB_BIT, sizeof words, "says_thumb"};
    cr_expect_eq(arch->add_mode(&code.view, CODE + 4), CODE + 4);
    cr_expect_eq(arch->add_mode(&code.view, CODE + 12), CODE + 12);
    cr_expect_eq(arch->add_mode(&code.view, CODE + 24), CODE + 24 + THUMB_BIT);
}

Test(arm, takes_no_distance_for_a_stubs_way_in_from_thumb)
{
    static const uint32_t words[] = {0xe59fc004, 0xe08cc00f, 0xe59cf000, 0x00014778,
                                     0xe59fc004, 0xe08cc00f, 0xe59cf000, 0x0001476c};
    struct region plt = test_code_of(arch, words, COUNT_OF(words)).segment;
    struct stub stub;
    cr_assert(arch->read_stub(plt, 0, CODE + 16, &stub));
    cr_expect_eq(stub.start, CODE + 16);
}

Test(arm, reads_the_stubs_of_each_linker)
{
    static const uint32_t words[] = {
        0xe52de004, 0xe28fe600, 0xe28eea20, 0xe5bef14c, /* the header */
        0xe7fd4778, 0xe28fc600, 0xe28cca01, 0xe5bcfb74, /* with a way in from Thumb */
        0xe28fc201, 0xe28cc600, 0xe28cca01, 0xe5bcf004, /* long */
        0xe59fc004, 0xe08cc00f, 0xe59cf000, 0x000022ac, /* mold's, and lld's long one */
    };
    static const uint64_t slots[] = {0, 0x11b90, 0x1001102c, 0x122e8};
    struct region plt = test_code_of(arch, words, COUNT_OF(words)).segment;
    for (uint64_t offset = 0; offset < plt.size; offset += 2) {
        struct stub stub;
        cr_assert_eq(arch->read_stub(plt, 0, CODE + offset, &stub), offset >= 16);
        cr_expect(offset < 16 || (stub.start == CODE + offset / 16 * 16 && stub.size == 16 &&
                                  stub.slot == slots[offset / 16]));
    }
}

Test(arm, finds_both_kinds_of_signal_frame)
{
    static const uint32_t words[] = {0x0777f04f, 0xbf00df00, 0xe1a00000, 0xe3a070ad, 0xef000000};
    static const struct {
        uint64_t offset;
        const char *start;
    } places[] = {
        {0 + THUMB_BIT, "cfa=[sp+84] r0=[sp+32] "}, {4 + THUMB_BIT, "cfa=[sp+84] r0=[sp+32] "},
        {6 + THUMB_BIT, "cfa=[sp+84] r0=[sp+32] "}, {12, "cfa=[sp+212] r0=[sp+160] "},
        {16, "cfa=[sp+212] r0=[sp+160] "},          {20, "cfa=[sp+212] r0=[sp+160] "},
    };
    struct test_code code = test_code_of(arch, words, COUNT_OF(words));
    struct row row;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        cr_assert(arch->signal_row(&code.view, CODE + places[i].offset, &row));
        cr_expect(starts_with(describe_row(arch, &row), places[i].start));
    }
    cr_expect_not(arch->signal_row(&code.view, CODE + 8, &row));
}

Test(arm, reads_a_jump_table_up_to_its_bound)
{
    /* cmp r3, #2; bhi; tbb [pc, r3]; three entries, and a fourth byte that is none */
    static const uint32_t words[] = {0xd8102b02, 0xf003e8df, 0x07090502};
    static const uint64_t targets[] = {12, 18, 26};
    struct region code = test_code_of(arch, words, COUNT_OF(words)).segment;
    uint64_t target;
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        cr_assert(arch->switch_target(code, CODE + 4 + THUMB_BIT, i, &target));
        cr_expect_eq(target, CODE + targets[i] + THUMB_BIT);
    }
    cr_expect_not(arch->switch_target(code, CODE + 4 + THUMB_BIT, COUNT_OF(targets), &target));
}

Test(arm, finds_calls_of_both_lengths_in_the_mode_of_the_return_address)
{
    static const uint32_t words[] = {0xf800f000, 0x20004798};
    struct region code = test_code_of(arch, words, COUNT_OF(words)).segment;
    struct instruction calls[2];
    cr_expect_eq(arch->calls_before(code, CODE + 4 + THUMB_BIT, calls, COUNT_OF(calls)), 1);
    cr_expect_eq(calls[0].flow, FLOW_CALL);
    cr_expect_eq(arch->calls_before(code, CODE + 6 + THUMB_BIT, calls, COUNT_OF(calls)), 1);
    cr_expect_eq(calls[0].flow, FLOW_CALL_INDIRECT);
    cr_expect_eq(arch->calls_before(code, CODE + 8 + THUMB_BIT, calls, COUNT_OF(calls)), 0);
    cr_expect_eq(arch->calls_before(code, CODE + 4, calls, COUNT_OF(calls)), 0);
}

enum {
    THROW_SP = 0x1000,
    THROW_CFA = THROW_SP + 72,
};

static bool read_sp(void *context, uint64_t number, uint64_t *value)
{
    (void)context;
    *value = THROW_SP;
    return number == ARM_SP;
}

static bool read_saved_sp(void *context, uint64_t address, size_t size, uint64_t *value)
{
    *value = *(uint64_t *)context;
    return address == THROW_SP + 60 && size == ARM_WORD_SIZE;
}

Test(arm, leaves_a_throw_only_until_libgcc_rewrites_its_saved_registers)
{
    static const uint32_t words[] = {0xf800f000, 0xe040f8dd, 0x4770b012};
    struct test_code code = test_code_of(arch, words, COUNT_OF(words));
    struct row row;
    cr_assert(arch->table_row(&code.view, CODE + 4 + THUMB_BIT, true, &row));
    cr_expect(starts_with(describe_row(arch, &row), "cfa=sp+72 r0=[sp+8] "));
    cr_expect(row.is_overwritten);

    const struct rule *link = &row.registers[ARM_LR];
    struct bytes expression = {link->expression, link->expression_size};
    const uint64_t cfa = THROW_CFA;
    uint64_t saved_sp = cfa;
    uint32_t budget = EXPRESSION_MAX_STEPS;
    struct expression_target target = {ARM_WORD_SIZE, 0,        &cfa, &budget, read_sp,
                                       read_saved_sp, &saved_sp};
    uint64_t slot;
    cr_assert_eq(evaluate_expression(expression, &target, &slot), EXPRESSION_DONE);
    cr_expect_eq(slot, THROW_SP + 64);
    saved_sp += 8;
    cr_expect_eq(evaluate_expression(expression, &target, &slot), EXPRESSION_MALFORMED);
}

Test(arm, reads_clangs_jump_table_of_distances)
{
    static const uint32_t words[] = {0xe3500001, 0x8a00000d, 0xe28f1004, 0xe7910100, 0xe081f000,
                                     12,         8,          0xe12fff1e, 0xe12fff1e};
    struct region code = test_code_of(arch, words, COUNT_OF(words)).segment;
    uint64_t target;
    cr_expect(arch->switch_target(code, CODE + 16, 0, &target) && target == CODE + 32);
    cr_expect(arch->switch_target(code, CODE + 16, 1, &target) && target == CODE + 28);
    cr_expect_not(arch->switch_target(code, CODE + 16, 2, &target));
}

/* The row at `offset`, with its Thumb bit, in a function that consists of the words. */
static const char *analysed_row(const uint32_t *words, size_t count, uint64_t offset)
{
    struct test_code code = test_code_of(arch, words, count);
    code.function = (struct code_function){CODE + (offset & THUMB_BIT), 4 * count, "function"};
    struct row row;
    return analyse_frame(&code.view, CODE + offset, false, &row) == ANALYSIS_ROW
               ? describe_row(arch, &row)
               : "none";
}

Test(arm, keeps_the_frame_at_a_computed_jump)
{
    /* As in glibc's memmove: push {r4, lr}; addne pc, pc, ip; b 1f; add pc, pc, ip; nop; 1: pop */
    static const uint32_t adds[] = {0xe92d4010, 0x108ff00c, 0xea000001,
                                    0xe08ff00c, 0xe320f000, 0xe8bd8010};
    for (uint64_t offset = 4; offset < sizeof adds; offset += 4)
        cr_expect_str_eq(analysed_row(adds, COUNT_OF(adds), offset),
                         "cfa=sp+8 r4=[cfa-8] lr=[cfa-4]");

    /* push {r4, lr}; mov r4, r0; ldr pc, [r4]; pop {r4, pc} */
    static const uint32_t loads[] = {0xe92d4010, 0xe1a04000, 0xe594f000, 0xe8bd8010};
    for (uint64_t offset = 4; offset < sizeof loads; offset += 4)
        cr_expect(starts_with(analysed_row(loads, COUNT_OF(loads), offset), "cfa=sp+8 "));
}

Test(arm, passes_over_the_whole_of_a_conditional_epilogue)
{
    static const uint32_t two_blocks[] = {
        0xb082b510, 0x28053001, /* push {r4, lr}; sub sp, #8; adds r0, #1; cmp r0, #5 */
        0xb002bf08, 0xbd10bf08, /* it eq; addeq sp, #8; it eq; popeq {r4, pc} */
        0xbd10b002,             /* add sp, #8; pop {r4, pc} */
    };
    cr_expect_str_eq(analysed_row(two_blocks, COUNT_OF(two_blocks), 4 + THUMB_BIT),
                     "cfa=sp+16 r4=[cfa-8] lr=[cfa-4]");

    static const uint32_t interleaved[] = {
        0xe3500005, 0x028dd008, /* cmp r0, #5; addeq sp, #8 */
        0xe3a00000, 0x08bd8010, /* mov r0, #0; popeq {r4, pc} */
        0xe3510000, 0x0a000000, /* cmp r1, #0; beq 1f, which is still followed */
        0xe7f000f0,             /* udf */
        0xe28dd008, 0xe8bd8010, /* 1: add sp, #8; pop {r4, pc} */
    };
    cr_expect_str_eq(analysed_row(interleaved, COUNT_OF(interleaved), 0),
                     "cfa=sp+16 r4=[cfa-8] lr=[cfa-4]");
}

/* clang's CFI goes on describing the frame there. */
Test(arm, the_frame_is_gone_at_a_tail_call_through_a_register)
{
    /* push {r4, lr}; movs r0, #1; blx r3; mov r1, r0; pop.w {r4, lr}; bx r1; nop */
    static const uint32_t words[] = {0x2001b510, 0x46014798, 0x4010e8bd, 0xbf004708};
    struct test_code code = test_code_of(arch, words, COUNT_OF(words));
    code.function = (struct code_function){CODE + THUMB_BIT, 14, "tail_calls"};
    struct row row;
    cr_assert(analyse_frame_edge(&code.view, CODE + THUMB_BIT, CODE + 12 + THUMB_BIT, &row));
    cr_expect_str_eq(describe_row(arch, &row), "cfa=sp+0");
}
