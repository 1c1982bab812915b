#include "cfi/encoding.h"
#include "cfi/interpreter.h"
#include "support/support.h"

enum {
    START = 0x1000,
    SP = 7,
    RETURN_COLUMN = 16,
};

/* The code alignment is 4 and the data alignment -8. */
static bool run(struct bytes initial, struct bytes program, uint64_t distance, struct row *row)
{
    struct cfi_section section = {{program.data, program.size, 0}, .address_size = 8};
    struct fde fde = {
        .section = &section,
        .start = START,
        .code_alignment = 4,
        .data_alignment = -8,
        .return_column = RETURN_COLUMN,
        .pointer_encoding = DW_EH_PE_udata2,
        .initial_instructions = cfi_cursor(initial.data, initial.size),
        .instructions = cfi_cursor(program.data, program.size),
    };
    return cfi_row_at(&fde, START + distance, row);
}

#define USUAL_START BYTES(DW_CFA_def_cfa, SP, 8, DW_CFA_offset | RETURN_COLUMN, 1)

static struct row row_after(struct bytes program, uint64_t distance)
{
    struct row row;
    cr_assert(run(USUAL_START, program, distance, &row));
    return row;
}

static bool is_rule(struct rule rule, enum rule_kind kind, uint8_t base, int64_t offset)
{
    return rule.kind == kind && rule.base == base && rule.offset == offset;
}

Test(cfi_interpreter, gives_registers_their_rules)
{
    const struct {
        struct bytes program;
        enum rule_kind kind;
        uint8_t base;
        int64_t offset;
    } cases[] = {
        {BYTES(DW_CFA_nop), RULE_AT_CFA, 0, -8},
        {BYTES(DW_CFA_offset | 16, 3), RULE_AT_CFA, 0, -24},
        {BYTES(DW_CFA_offset_extended, 16, 0x80, 1), RULE_AT_CFA, 0, -1024},
        {BYTES(DW_CFA_offset_extended_sf, 16, 0x7e), RULE_AT_CFA, 0, 16},
        {BYTES(DW_CFA_GNU_negative_offset_extended, 16, 2), RULE_AT_CFA, 0, 16},
        {BYTES(DW_CFA_val_offset, 16, 2), RULE_CFA, 0, -16},
        {BYTES(DW_CFA_val_offset_sf, 16, 0x7e), RULE_CFA, 0, 16},
        {BYTES(DW_CFA_undefined, 16), RULE_UNDEFINED, 0, 0},
        {BYTES(DW_CFA_same_value, 16), RULE_SAME, 0, 0},
        {BYTES(DW_CFA_register, 16, 5), RULE_REGISTER, 5, 0},
        {BYTES(DW_CFA_register, 16, 0x85, 2), RULE_REGISTER, NO_REGISTER, 0},
        {BYTES(DW_CFA_undefined, 16, DW_CFA_restore | 16), RULE_AT_CFA, 0, -8},
        {BYTES(DW_CFA_undefined, 16, DW_CFA_restore_extended, 16), RULE_AT_CFA, 0, -8},
        /* Register 272 is not register 16. */
        {BYTES(DW_CFA_offset_extended, 0x90, 2, 5, DW_CFA_restore | 63), RULE_AT_CFA, 0, -8},
        {BYTES(DW_CFA_GNU_args_size, 0x80, 1, DW_CFA_AARCH64_negate_ra_state, 0x2c, 0x2b, 1, 0x7f,
               DW_CFA_same_value, 16),
         RULE_SAME, 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct row row = row_after(cases[i].program, 0);
        cr_assert(
            is_rule(row.registers[RETURN_COLUMN], cases[i].kind, cases[i].base, cases[i].offset),
            "case %zu", i);
    }
}

Test(cfi_interpreter, defines_the_cfa)
{
    const struct {
        struct bytes program;
        uint8_t base;
        int64_t offset;
    } cases[] = {
        {BYTES(DW_CFA_def_cfa, 6, 16), 6, 16},
        {BYTES(DW_CFA_def_cfa_sf, 6, 0x7c), 6, 32},
        {BYTES(DW_CFA_def_cfa_register, 6), 6, 8},
        {BYTES(DW_CFA_def_cfa_offset, 0x80, 1), SP, 128},
        {BYTES(DW_CFA_def_cfa_offset_sf, 2), SP, -16},
        {BYTES(DW_CFA_def_cfa_expression, 1, DW_OP_lit0, DW_CFA_def_cfa_register, 3), 3, 8},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct row row = row_after(cases[i].program, 0);
        cr_assert(is_rule(row.cfa, RULE_REGISTER, cases[i].base, cases[i].offset), "case %zu", i);
        cr_assert_eq(row.cfa_addend, 0);
    }
}

Test(cfi_interpreter, keeps_expressions_in_place)
{
    struct bytes program = BYTES(DW_CFA_def_cfa_expression, 2, DW_OP_breg7, 8, DW_CFA_expression, 3,
                                 1, DW_OP_lit1, DW_CFA_val_expression, 6, 1, DW_OP_lit2);
    struct row row = row_after(program, 0);
    cr_assert(row.cfa.kind == RULE_EXPRESSION && row.cfa_addend == 0);
    cr_assert(row.cfa.expression == program.data + 2 && row.cfa.expression_size == 2);
    cr_assert(row.registers[3].kind == RULE_AT_EXPRESSION &&
              *row.registers[3].expression == DW_OP_lit1);
    cr_assert(row.registers[6].kind == RULE_EXPRESSION &&
              *row.registers[6].expression == DW_OP_lit2);
}

Test(cfi_interpreter, a_row_begins_exactly_where_the_location_arrives)
{
#define THEN_GROW DW_CFA_def_cfa_offset, 16
    const struct {
        struct bytes program;
        uint64_t distance;
    } cases[] = {
        {BYTES(DW_CFA_advance_loc | 63, THEN_GROW), 252},
        {BYTES(DW_CFA_advance_loc1, 200, THEN_GROW), 800},
        {BYTES(DW_CFA_advance_loc2, 0, 1, THEN_GROW), 0x400},
        {BYTES(DW_CFA_advance_loc4, 0, 0, 1, 0, THEN_GROW), 0x40000},
        {BYTES(DW_CFA_MIPS_advance_loc8, 0, 0, 0, 0, 1, 0, 0, 0, THEN_GROW), 0x400000000},
        {BYTES(DW_CFA_set_loc, 0x07, 0x10, THEN_GROW), 7},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_eq(row_after(cases[i].program, cases[i].distance - 1).cfa.offset, 8, "case %zu",
                     i);
        cr_assert_eq(row_after(cases[i].program, cases[i].distance).cfa.offset, 16, "case %zu", i);
    }
    struct bytes wrapping = BYTES(DW_CFA_MIPS_advance_loc8, 0, 0, 0, 0, 0, 0, 0, 0x40, THEN_GROW);
    cr_assert_eq(row_after(wrapping, 100).cfa.offset, 8);
}

Test(cfi_interpreter, remembered_states_nest_and_hold_the_cfa)
{
    struct bytes program =
        BYTES(DW_CFA_remember_state, DW_CFA_def_cfa, 6, 16, DW_CFA_offset | 3, 2,
              DW_CFA_remember_state, DW_CFA_def_cfa_offset, 24, DW_CFA_advance_loc | 1,
              DW_CFA_restore_state, DW_CFA_advance_loc | 1, DW_CFA_restore_state);
    cr_assert(is_rule(row_after(program, 0).cfa, RULE_REGISTER, 6, 24));
    cr_assert(is_rule(row_after(program, 4).cfa, RULE_REGISTER, 6, 16));
    cr_assert_eq(row_after(program, 4).registers[3].kind, RULE_AT_CFA);
    cr_assert(is_rule(row_after(program, 8).cfa, RULE_REGISTER, SP, 8));
    cr_assert_eq(row_after(program, 8).registers[3].kind, RULE_UNSPECIFIED);

    uint8_t deep[CFI_MAX_REMEMBERED_STATES + 1];
    memset(deep, DW_CFA_remember_state, sizeof deep);
    struct row row;
    cr_assert(run(USUAL_START, (struct bytes){deep, sizeof deep - 1}, 0, &row));
    cr_assert_not(run(USUAL_START, (struct bytes){deep, sizeof deep}, 0, &row));
}

Test(cfi_interpreter, refuses_malformed_programs_but_not_for_what_comes_later)
{
    const struct bytes programs[] = {
        BYTES(0x17, 0),
        BYTES(DW_CFA_restore_state),
        BYTES(DW_CFA_def_cfa, 7),
        BYTES(DW_CFA_offset | 3, 0x80),
        BYTES(DW_CFA_advance_loc4, 0),
        BYTES(DW_CFA_expression, 3, 2, DW_OP_lit0),
        BYTES(DW_CFA_offset | 3, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f),
    };
    struct row row;
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        cr_assert_not(run(USUAL_START, programs[i], 0, &row), "program %zu", i);
    cr_assert_not(run(BYTES(DW_CFA_nop), BYTES(DW_CFA_def_cfa_offset, 8), 0, &row), "no CFA");
    cr_assert_not(cfi_row_at(&(struct fde){.return_column = REGISTER_COUNT}, 0, &row));
    cr_assert(run(USUAL_START, BYTES(DW_CFA_advance_loc | 1, 0x17), 3, &row));
}
