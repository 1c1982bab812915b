#include "cfi/encoding.h"
#include "cfi/expression.h"
#include "support/support.h"

#include "base/numbers.h"

#define MINUS(number) DW_OP_const1s, 256 - (number)

enum {
    UNKNOWN_REGISTER = 9,
    SLOT = 0x700,
    LOAD_BIAS = 0x5000,
};

static bool read_register(void *context, uint64_t number, uint64_t *value)
{
    (void)context;
    *value = 0x100 * number;
    return number != UNKNOWN_REGISTER;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value)
{
    (void)context;
    *value = low_bytes(0x8877665544332211, size);
    return address == SLOT;
}

static uint32_t budget = UINT32_MAX;
static struct expression_target target = {8,           LOAD_BIAS, NULL, &budget, read_register,
                                          read_memory, NULL};

struct example {
    struct bytes program;
    int64_t result;
};

static void assert_examples(const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t result;
        cr_assert_eq(evaluate_expression(examples[i].program, &target, &result), EXPRESSION_DONE,
                     "example %zu", i);
        cr_assert_eq((int64_t)result, examples[i].result, "example %zu gave %lld", i,
                     (long long)result);
    }
}

static enum expression_status status_of(struct bytes program)
{
    uint64_t result;
    return evaluate_expression(program, &target, &result);
}

Test(cfi_expression, pushes_constants_registers_and_memory)
{
    const struct example examples[] = {
        {BYTES(DW_OP_lit0), 0},
        {BYTES(DW_OP_lit31, DW_OP_nop), 31},
        {BYTES(DW_OP_const1u, 0xff), 0xff},
        {BYTES(DW_OP_const1s, 0xff), -1},
        {BYTES(DW_OP_const2u, 0, 0x80), 0x8000},
        {BYTES(DW_OP_const2s, 0, 0x80), -0x8000},
        {BYTES(DW_OP_const4u, 0, 0, 0, 0x80), 0x80000000},
        {BYTES(DW_OP_const4s, 0, 0, 0, 0x80), INT32_MIN},
        {BYTES(DW_OP_const8u, 1, 0, 0, 0, 1, 0, 0, 0), 0x100000001},
        {BYTES(DW_OP_const8s, 0, 0, 0, 0, 0, 0, 0, 0x80), INT64_MIN},
        {BYTES(DW_OP_constu, 0x80, 0x7f), 0x3f80},
        {BYTES(DW_OP_consts, 0x80, 0x7f), -128},
        {BYTES(DW_OP_addr, 8, 0, 0, 0, 0, 0, 0, 0), LOAD_BIAS + 8},
        {BYTES(DW_OP_reg31), 0x1f00},
        {BYTES(DW_OP_regx, 40), 0x2800},
        {BYTES(DW_OP_breg0, 0x7f), -1},
        {BYTES(DW_OP_breg31, 1), 0x1f01},
        {BYTES(DW_OP_bregx, 40, 0x78), 0x27f8},
        {BYTES(DW_OP_breg7, 0, DW_OP_deref), (int64_t)0x8877665544332211},
        {BYTES(DW_OP_breg7, 0, DW_OP_deref_size, 2), 0x2211},
    };
    assert_examples(examples, COUNT_OF(examples));
}

Test(cfi_expression, computes)
{
    const struct example examples[] = {
        {BYTES(DW_OP_lit12, DW_OP_lit10, DW_OP_and), 8},
        {BYTES(DW_OP_lit12, DW_OP_lit10, DW_OP_or), 14},
        {BYTES(DW_OP_lit12, DW_OP_lit10, DW_OP_xor), 6},
        {BYTES(DW_OP_lit12, DW_OP_lit10, DW_OP_plus), 22},
        {BYTES(DW_OP_lit10, DW_OP_lit12, DW_OP_minus), -2},
        {BYTES(MINUS(3), DW_OP_lit10, DW_OP_mul), -30},
        {BYTES(MINUS(7), DW_OP_lit2, DW_OP_div), -3},
        {BYTES(DW_OP_const8s, 0, 0, 0, 0, 0, 0, 0, 0x80, MINUS(1), DW_OP_div), INT64_MIN},
        {BYTES(MINUS(1), DW_OP_lit10, DW_OP_mod), 5},
        {BYTES(DW_OP_lit3, DW_OP_lit4, DW_OP_shl), 48},
        {BYTES(MINUS(1), DW_OP_lit1, DW_OP_shr), INT64_MAX},
        {BYTES(MINUS(8), DW_OP_lit1, DW_OP_shra), -4},
        {BYTES(DW_OP_lit3, DW_OP_const1u, 64, DW_OP_shl), 0},
        {BYTES(DW_OP_lit3, DW_OP_const1u, 64, DW_OP_shr), 0},
        {BYTES(MINUS(8), DW_OP_const1u, 64, DW_OP_shra), -1},
        {BYTES(MINUS(8), DW_OP_abs), 8},
        {BYTES(DW_OP_lit8, DW_OP_abs), 8},
        {BYTES(DW_OP_lit8, DW_OP_neg), -8},
        {BYTES(DW_OP_lit8, DW_OP_not), -9},
        {BYTES(DW_OP_lit8, DW_OP_plus_uconst, 0x80, 1), 136},
    };
    assert_examples(examples, COUNT_OF(examples));
}

Test(cfi_expression, compares_as_signed)
{
    /* The results of comparing -1, 0 and 1 with 0. */
    static const uint8_t tables[][4] = {
        {DW_OP_eq, 0, 1, 0}, {DW_OP_ne, 1, 0, 1}, {DW_OP_lt, 1, 0, 0},
        {DW_OP_le, 1, 1, 0}, {DW_OP_gt, 0, 0, 1}, {DW_OP_ge, 0, 1, 1},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const struct example examples[] = {
            {BYTES(MINUS(1), DW_OP_lit0, tables[i][0]), tables[i][1]},
            {BYTES(DW_OP_lit0, DW_OP_lit0, tables[i][0]), tables[i][2]},
            {BYTES(DW_OP_lit1, DW_OP_lit0, tables[i][0]), tables[i][3]},
        };
        assert_examples(examples, COUNT_OF(examples));
    }
}

Test(cfi_expression, moves_about_the_stack_and_the_program)
{
#define ONE_TWO_THREE DW_OP_lit1, DW_OP_lit2, DW_OP_lit3
    const struct example examples[] = {
        {BYTES(ONE_TWO_THREE, DW_OP_dup, DW_OP_mul), 9},
        {BYTES(ONE_TWO_THREE, DW_OP_drop), 2},
        {BYTES(ONE_TWO_THREE, DW_OP_over), 2},
        {BYTES(ONE_TWO_THREE, DW_OP_pick, 2), 1},
        {BYTES(ONE_TWO_THREE, DW_OP_swap, DW_OP_minus), 1},
        {BYTES(ONE_TWO_THREE, DW_OP_rot), 2},
        {BYTES(ONE_TWO_THREE, DW_OP_rot, DW_OP_drop), 1},
        {BYTES(ONE_TWO_THREE, DW_OP_rot, DW_OP_drop, DW_OP_drop), 3},
        {BYTES(DW_OP_lit1, DW_OP_skip, 1, 0, DW_OP_lit2), 1},
        {BYTES(DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit2), 5},
        {BYTES(DW_OP_lit5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit2), 2},
        {BYTES(DW_OP_lit5, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xfa, 0xff), 0},
    };
    assert_examples(examples, COUNT_OF(examples));
}

Test(cfi_expression, starts_from_the_cfa_and_wraps_at_the_address_size)
{
    const uint64_t cfa = 0xfffffff0;
    target.cfa = &cfa;
    target.address_size = 4;
    const struct example examples[] = {
        {{0}, 0xfffffff0},
        {BYTES(DW_OP_lit0, DW_OP_call_frame_cfa), 0xfffffff0},
        {BYTES(DW_OP_plus_uconst, 0x18), 8},
        {BYTES(DW_OP_lit0, DW_OP_lt), 1},
        {BYTES(DW_OP_lit4, DW_OP_shra), 0xffffffff},
        {BYTES(DW_OP_breg7, 0, DW_OP_deref), 0x44332211},
    };
    assert_examples(examples, COUNT_OF(examples));
}

Test(cfi_expression, tells_a_refusal_from_a_malformed_program)
{
    cr_assert_eq(status_of(BYTES(DW_OP_breg0 + UNKNOWN_REGISTER, 0, DW_OP_reg1)),
                 EXPRESSION_REFUSED);
    cr_assert_eq(status_of(BYTES(DW_OP_lit1, DW_OP_deref, DW_OP_reg1)), EXPRESSION_REFUSED);
    const struct bytes programs[] = {
        {0},
        BYTES(DW_OP_drop, DW_OP_lit1),
        BYTES(DW_OP_deref),
        BYTES(DW_OP_lit1, DW_OP_plus),
        BYTES(DW_OP_lit1, DW_OP_lit1, DW_OP_rot),
        BYTES(DW_OP_lit1, DW_OP_pick, 1),
        BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div),
        BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_mod),
        BYTES(DW_OP_reg7, DW_OP_deref_size, 0),
        BYTES(DW_OP_reg7, DW_OP_deref_size, 9),
        BYTES(DW_OP_const4u, 1),
        BYTES(DW_OP_lit1, DW_OP_skip, 1, 0),
        BYTES(DW_OP_lit1, DW_OP_skip, 0xfb, 0xff),
        BYTES(DW_OP_lit1, DW_OP_lit1, DW_OP_call_frame_cfa),
        BYTES(DW_OP_lit1, DW_OP_lit1, DW_OP_xderef),
    };
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        cr_assert_eq(status_of(programs[i]), EXPRESSION_MALFORMED, "program %zu", i);
}

Test(cfi_expression, keeps_to_its_limits_and_to_the_shared_budget)
{
    uint8_t pushes[EXPRESSION_MAX_STACK + 1];
    memset(pushes, DW_OP_lit1, sizeof pushes);
    cr_assert_eq(status_of((struct bytes){pushes, sizeof pushes - 1}), EXPRESSION_DONE);
    cr_assert_eq(status_of((struct bytes){pushes, sizeof pushes}), EXPRESSION_MALFORMED);

    budget = EXPRESSION_MAX_STEPS + 3;
    cr_assert_eq(status_of(BYTES(DW_OP_skip, 0xfd, 0xff)), EXPRESSION_MALFORMED);
    cr_assert_eq(budget, 3);
    cr_assert_eq(status_of(BYTES(DW_OP_lit1, DW_OP_neg)), EXPRESSION_DONE);
    cr_assert_eq(status_of(BYTES(DW_OP_lit1, DW_OP_neg)), EXPRESSION_MALFORMED);
    cr_assert_eq(budget, 0);
}
