#include "arch/aarch64/aarch64.h"
#include "arch/arm_support.h"
#include "base/memory.h"

#include "arch/fixed_rows.h"

#include <criterion/criterion.h>

static const struct arch *const arch = &arch_aarch64;

Test(aarch64, decodes_what_moves_pointers_and_clobbers_the_rest)
{
    static const struct decoding decodings[] = {
        {"stp x29, x30, [sp, #-32]!", 0xa9be7bfd, "sp=sp-32; [sp+0]=x29; [sp+8]=x30; next"},
        {"ldp x29, x30, [sp], #32", 0xa8c27bfd, "x29=[sp+0]; x30=[sp+8]; sp=sp+32; next"},
        {"ldp x0, x1, [x0]", 0xa9400400, "x1=[x0+8]; x0=[x0+0]; next"},
        {"stp q0, q1, [sp, #-64]!", 0xadbe07e0, "sp=sp-64; [sp+0]=?16; [sp+16]=?16; next"},
        {"str x19, [sp, #4096]", 0xf90803f3, "[sp+4096]=x19; next"},
        {"str wzr, [sp, #12]", 0xb9000fff, "[sp+12]=?4; next"},
        {"ldr w19, [x1], #4", 0xb8404433, "x1=x1+4; x19=?; next"},
        {"ldr x3, [x1, x2, lsl #3]", 0xf8627823, "x3=?; next"},
        {"ldr d8, [sp], #16", 0xfc4107e8, "sp=sp+16; next"},
        {"ld1 {v8.2d-v11.2d}, [sp], #64", 0x4cdf2fe8, "sp=sp+64; next"},
        {"prfm pldl1keep, [x1, #8]", 0xf9800420, "next"},
        {"stlxr w4, x2, [x1]", 0xc804fc22, "x4=?; next"},
        {"casp x4, x5, x2, x3, [x1]", 0x48247c22, "x4=?; x5=?; next"},
        {"ldadd x1, x20, [x2]", 0xf8210054, "x20=?; next"},
        {"st2g sp, [sp], #32", 0xd9a027ff, "sp=sp+32; next"},
        {"sub sp, sp, #1, lsl #12", 0xd14007ff, "sp=sp-4096; next"},
        {"mov x29, sp", 0x910003fd, "x29=sp+0; next"},
        {"mov x19, x30", 0xaa1e03f3, "x19=x30+0; next"},
        {"mov w19, w0", 0x2a0003f3, "x19=?; next"},
        {"sub sp, sp, x12", 0xcb2c63ff, "sp=sp-x12; next"},
        {"sub sp, sp, w12, uxtw", 0xcb2c43ff, "sp=?; next"},
        {"and sp, x9, #-64", 0x927ae53f, "sp=x9&-64; next"},
        {"mov x12, #-5040", 0x928275ec, "x12=-5040; next"},
        {"orr w12, wzr, #0x1fff0", 0x321c33ec, "x12=131056; next"},
        {"movk x12, #1, lsl #16", 0xf2a0002c, "x12=x12&-4294901761; x12=x12+65536; next"},
        {"cmp sp, #16", 0xf10043ff, "next"},
        {"ccmp x1, #2, #4, ne", 0xfa421824, "next"},
        {"addvl sp, sp, #-2", 0x043f57df, "sp=?; next"},
        {"cntb x21", 0x0420e3f5, "x21=?; next"},
        {"fmov x22, d0", 0x9e660016, "x22=?; next"},
        {"fmov d22, x0", 0x9e670016, "next"},
        {"umov w23, v0.b[1]", 0x0e033c17, "x23=?; next"},
        {"mrs x24, tpidr_el0", 0xd53bd058, "x24=?; next"},
        {"paciasp", 0xd503233f, "next"},
        {"autia x30, sp", 0xdac113fe, "next"},
        {"bl .-8", 0x97fffffe, "call -8"},
        {"b .+1024", 0x14000100, "jump +1024"},
        {"b.ne .-4", 0x54ffffe1, "if jump -4"},
        {"cbz x0, .+8", 0xb4000040, "if jump +8"},
        {"tbnz x0, #63, .-16", 0xb7ffff80, "if jump -16"},
        {"blraa x1, x2", 0xd73f0822, "call ?"},
        {"br x16", 0xd61f0200, "jump ?"},
        {"ret", 0xd65f03c0, "return x30"},
        {"retab", 0xd65f0fff, "return x30"},
        {"ret x15", 0xd65f01e0, "return x15"},
        {"svc #0", 0xd4000001, "x0=?; system call"},
        {"brk #1000", 0xd4207d00, "stop"},
        {".inst 0x02000000", 0x02000000, "invalid"},
    };
    expect_decodings(arch, 0, decodings, COUNT_OF(decodings));
}

Test(aarch64, decodes_any_word_within_limits)
{
    expect_sane_random_decodings(arch, 0);
}

static void expect_stub(struct region plt, uint64_t first, uint64_t size, uint64_t slot)
{
    for (uint64_t offset = first; offset < first + size; offset++) {
        struct stub stub;
        cr_assert(arch->read_stub(plt, 0, plt.address + offset, &stub));
        cr_expect(stub.start == plt.address + first && stub.size == size && stub.slot == slot);
    }
}

Test(aarch64, reads_plain_guarded_and_signed_stubs)
{
    static const uint32_t words[] = {
        0xa9bf7bf0, 0x90000110, 0xf945d211, 0x912e8210, 0xd61f0220, 0xd503201f, /* the header */
        0xd503245f, 0x90000110, 0xf9400611, 0x91002210, 0xd503219f, 0xd61f0220, /* GNU ld */
        0x90000110, 0xf945d611, 0x912ea210, 0xd503219f, 0xd61f0220, 0xd503201f, /* lld */
        0xf0fffff0, 0xf9400a11, 0x91004210, 0xd61f0220, /* plain, with its GOT before it */
    };
    struct region plt = test_code_of(arch, words, COUNT_OF(words)).segment;
    struct stub stub;
    for (uint64_t offset = 0; offset < 24; offset += 4)
        cr_expect_not(arch->read_stub(plt, 0, plt.address + offset, &stub));
    expect_stub(plt, 24, 24, 0x30008);
    expect_stub(plt, 48, 24, 0x30ba8);
    expect_stub(plt, 72, 16, 0xf010);
}

Test(aarch64, finds_the_signal_frame_on_and_just_past_the_trampoline)
{
    static const uint32_t words[] = {0xd503201f, 0xd2801168, 0xd4000001};
    struct test_code code = test_code_of(arch, words, COUNT_OF(words));
    struct row row;
    cr_expect_not(arch->signal_row(&code.view, TEST_CODE_ADDRESS, &row));
    for (uint64_t offset = 4; offset <= 12; offset += 4) {
        cr_assert(arch->signal_row(&code.view, TEST_CODE_ADDRESS + offset, &row));
        const char *text = describe_row(arch, &row);
        cr_expect(strstr(text, "cfa=[sp+560] x0=[sp+312] "), "%s", text);
        cr_expect(strstr(text, " x30=[sp+552] pc=[sp+568]"), "%s", text);
        cr_expect(row.signal_frame && row.return_column == AARCH64_PC);
    }
    code.function = (struct code_function){TEST_CODE_ADDRESS + 12, 4, "next"};
    cr_expect_not(arch->signal_row(&code.view, code.function.start, &row));
}

Test(aarch64, takes_an_exit_for_the_end_of_a_thread_only_after_a_call)
{
    static const uint32_t words[] = {0xd63f0140, 0xd2800ba8, 0xd4000001, 0xd2800ba8, 0xd4000001};
    struct region code = test_code_of(arch, words, COUNT_OF(words)).segment;
    cr_expect(arch->is_planted_return(arch, code, TEST_CODE_ADDRESS + 4));
    cr_expect_not(arch->is_planted_return(arch, code, TEST_CODE_ADDRESS + 12));
}

Test(aarch64, knows_where_fibers_and_goroutines_return_to)
{
    static const uint32_t words[] = {0xaa0003e0, 0x94000613, 0xd503201f,
                                     0xaa1303e0, 0xb5fffa00, 0x17ffe000};
    struct region code = test_code_of(arch, words, COUNT_OF(words)).segment;
    for (uint64_t offset = 0; offset < code.size; offset += 4)
        cr_expect_eq(arch->is_planted_return(arch, code, code.address + offset),
                     offset == 4 || offset == 8);
}

Test(aarch64, does_not_take_the_stack_pointer_from_a_frame_record)
{
    struct row row;
    frame_record_row(arch, &row);
    cr_expect_str_eq(describe_row(arch, &row), "cfa=x29+16 x29=[cfa-16] x30=[cfa-8]");
    cr_expect_eq(row.registers[AARCH64_SP].kind, RULE_UNDEFINED);
    cr_expect_eq(row.registers[19].kind, RULE_UNDEFINED);
}

static struct row frame_with(int64_t size, unsigned saved, int64_t slot)
{
    struct row row = {.cfa = {RULE_REGISTER, .base = AARCH64_SP, .offset = size}};
    row.registers[saved] = (struct rule){RULE_AT_CFA, .offset = slot};
    return row;
}

Test(aarch64, adds_what_the_plt_pushed_to_the_frame_of_the_resolver)
{
    static const uint32_t words[] = {0xd503201f, 0xa9b327e8, 0xa9011fe6};
    struct region code = test_code_of(arch, words, COUNT_OF(words)).segment;
    struct row row = {.cfa = {RULE_REGISTER, .base = AARCH64_SP}};
    arch->mend_cfi(code, TEST_CODE_ADDRESS, &row);
    cr_expect_str_eq(describe_row(arch, &row), "cfa=sp+16");
    row = frame_with(208, AARCH64_LR, 8);
    for (int twice = 0; twice < 2; twice++) {
        arch->mend_cfi(code, TEST_CODE_ADDRESS + 8, &row);
        cr_expect_str_eq(describe_row(arch, &row), "cfa=sp+224 x30=[cfa-8]");
    }
}

Test(aarch64, trusts_no_saved_register_while_an_exception_lands)
{
    /* bl earlier; mov; bl install; mov x4, x0; bl hook; hook: ret */
    static const uint32_t words[] = {0x94000100, 0xaa1503e0, 0x94000100,
                                     0xaa0003e4, 0x94000001, 0xd65f03c0};
    struct region code = test_code_of(arch, words, COUNT_OF(words)).segment;
    for (unsigned saved = 0; saved <= 19; saved += 19) {
        for (uint64_t offset = 3; offset < 20; offset += 4) {
            struct row row = frame_with(2128, saved, -2112);
            arch->mend_cfi(code, TEST_CODE_ADDRESS + offset, &row);
            cr_expect_eq(row.is_overwritten, !saved && offset >= 8);
            cr_expect_eq(row.cfa.kind == RULE_REGISTER, !row.is_overwritten);
        }
    }
    struct row row = frame_with(2128, 0, -2112);
    arch->mend_cfi(code, TEST_CODE_ADDRESS + 11, &row);
    cr_expect_str_eq(describe_row(arch, &row), "cfa=[x21+784] x30=[x21+792]");
    cr_expect_eq(row.registers[AARCH64_FP].kind, RULE_UNDEFINED);
}

Test(aarch64, takes_slots_from_the_loads_at_the_end_of_a_scalable_epilogue)
{
    /* addvl sp, sp, #18; ldp x19, x30, [sp]; addvl sp, sp, #1; ret */
    static const uint32_t words[] = {0x043f525f, 0xa9407bf3, 0x043f503f, 0xd65f03c0};
    struct region code = test_code_of(arch, words, COUNT_OF(words)).segment;
    struct row row = {.cfa = {RULE_REGISTER, .base = AARCH64_SP}};
    row.registers[19].kind = row.registers[AARCH64_LR].kind = RULE_AT_EXPRESSION;
    arch->mend_cfi(code, TEST_CODE_ADDRESS, &row);
    cr_expect_eq(row.registers[AARCH64_LR].kind, RULE_AT_EXPRESSION);
    arch->mend_cfi(code, TEST_CODE_ADDRESS + 4, &row);
    cr_expect_str_eq(describe_row(arch, &row), "cfa=sp+0 x19=[sp+0] x30=[sp+8]");
}

Test(aarch64, gives_the_wrapper_of_main_a_caller_though_it_shares_the_cfi_of_start)
{
    /* mov x4, #0; bl abort; nop; b main */
    static const uint32_t words[] = {0xd2800004, 0x97ffffa4, 0xd503201f, 0x17ffffda};
    struct region code = test_code_of(arch, words, COUNT_OF(words)).segment;
    for (uint64_t offset = 0; offset < code.size; offset += 4) {
        struct row row = {.registers[AARCH64_LR].kind = RULE_UNDEFINED};
        arch->mend_cfi(code, TEST_CODE_ADDRESS + offset, &row);
        cr_expect_eq(row.registers[AARCH64_LR].kind, offset < 8 ? RULE_UNDEFINED : RULE_SAME);
    }
}
