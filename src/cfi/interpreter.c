#include "cfi/interpreter.h"

#include <dwarf.h>

enum {
    OPERAND_BITS = 0x3f,
    /* From Arm's DWARF supplement, and newer than dwarf.h. */
    CFA_AARCH64_SET_RA_STATE = 0x2b,
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
};

/* Few rules change while a state is remembered, so each is copied only when it does. */
struct remembered_state {
    register_set changed;
    struct row row; /* with the CFA, and the rules that have changed */
};

struct interpreter {
    const struct fde *fde;
    struct cursor program;
    uint64_t location, target;
    struct row *row;
    struct remembered_state *initial; /* NULL while the CIE runs */
    struct remembered_state *remembered;
    size_t remembered_count;
};

static void advance(struct interpreter *state, uint64_t delta)
{
    uint64_t distance;
    if (__builtin_mul_overflow(delta, state->fde->code_alignment, &distance))
        distance = UINT64_MAX;
    state->location = add_saturating(state->location, distance);
}

/* On a copy of the cursor, so that the rest can keep the interpreter in registers. */
static void set_location(struct interpreter *state)
{
    struct cursor program = state->program;
    state->location = cfi_read_pointer(state->fde->section, &program, state->fde->pointer_encoding,
                                       state->fde->start);
    state->program = program;
}

static int64_t scaled(struct interpreter *state, int64_t factored)
{
    int64_t offset;
    if (__builtin_mul_overflow(factored, state->fde->data_alignment, &offset))
        cursor_fail(&state->program);
    return offset;
}

static int64_t read_unsigned_offset(struct interpreter *state)
{
    return scaled(state, (int64_t)cursor_uleb(&state->program));
}

static int64_t read_signed_offset(struct interpreter *state)
{
    return scaled(state, cursor_sleb(&state->program));
}

static uint8_t read_base_register(struct interpreter *state)
{
    uint64_t number = cursor_uleb(&state->program);
    return number < REGISTER_COUNT ? (uint8_t)number : NO_REGISTER;
}

static struct rule read_expression(struct interpreter *state, enum rule_kind kind)
{
    uint64_t size = cursor_uleb(&state->program);
    const uint8_t *expression = cursor_take(&state->program, size);
    return (struct rule){
        .kind = (uint8_t)kind, .expression_size = (uint32_t)size, .expression = expression};
}

static void remember(struct remembered_state *remembered, const struct row *row)
{
    remembered->changed = 0;
    remembered->row.cfa = row->cfa;
    remembered->row.cfa_addend = row->cfa_addend;
}

static void note_change(struct remembered_state *remembered, const struct row *row, uint64_t number)
{
    if (!(remembered->changed & REGISTER_BIT(number)))
        remembered->row.registers[number] = row->registers[number];
    remembered->changed |= REGISTER_BIT(number);
}

static void set_rule(struct interpreter *state, uint64_t number, struct rule rule)
{
    if (number >= REGISTER_COUNT)
        return;
    if (state->initial)
        note_change(state->initial, state->row, number);
    if (state->remembered_count)
        note_change(&state->remembered[state->remembered_count - 1], state->row, number);
    state->row->registers[number] = rule;
}

static void restore_state(struct interpreter *state)
{
    const struct remembered_state *last = &state->remembered[state->remembered_count - 1];
    state->row->cfa = last->row.cfa;
    state->row->cfa_addend = last->row.cfa_addend;
    for (register_set left = last->changed; left; left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);
        set_rule(state, number, last->row.registers[number]);
    }
    state->remembered_count--;
}

static struct rule initial_rule(const struct interpreter *state, uint64_t number)
{
    if (!state->initial || number >= REGISTER_COUNT)
        return (struct rule){0};
    bool has_changed = state->initial->changed & REGISTER_BIT(number);
    return (has_changed ? &state->initial->row : state->row)->registers[number];
}

/* The rule that an instruction gives to register `number`, from its remaining operands. */
static struct rule read_rule(struct interpreter *state, uint8_t opcode, uint64_t number)
{
    switch (opcode) {
    case DW_CFA_offset_extended:
        return (struct rule){.kind = RULE_AT_CFA, .offset = read_unsigned_offset(state)};
    case DW_CFA_offset_extended_sf:
        return (struct rule){.kind = RULE_AT_CFA, .offset = read_signed_offset(state)};
    case DW_CFA_GNU_negative_offset_extended:
        return (struct rule){.kind = RULE_AT_CFA,
                             .offset = scaled(state, (int64_t)-cursor_uleb(&state->program))};
    case DW_CFA_val_offset:
        return (struct rule){.kind = RULE_CFA, .offset = read_unsigned_offset(state)};
    case DW_CFA_val_offset_sf:
        return (struct rule){.kind = RULE_CFA, .offset = read_signed_offset(state)};
    case DW_CFA_restore_extended:
        return initial_rule(state, number);
    case DW_CFA_undefined:
        return (struct rule){.kind = RULE_UNDEFINED};
    case DW_CFA_same_value:
        return (struct rule){.kind = RULE_SAME};
    case DW_CFA_register:
        return (struct rule){.kind = RULE_REGISTER, .base = read_base_register(state)};
    case DW_CFA_expression:
        return read_expression(state, RULE_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(state, RULE_EXPRESSION);
    default:
        cursor_fail(&state->program);
        return (struct rule){0};
    }
}

/*
 * The register and offset last given. They outlast an expression: assembly goes back from one with
 * only a register or only an offset, which the standard forbids and libgcc accepts.
 */
static void define_cfa(struct interpreter *state, uint8_t base, int64_t offset)
{
    state->row->cfa = (struct rule){.kind = RULE_REGISTER, .base = base};
    state->row->cfa_addend = offset;
}

static bool run_cfa_instruction(struct interpreter *state, uint8_t opcode)
{
    struct row *row = state->row;
    uint8_t base;
    switch (opcode) {
    case DW_CFA_def_cfa:
        base = read_base_register(state);
        define_cfa(state, base, (int64_t)cursor_uleb(&state->program));
        return true;
    case DW_CFA_def_cfa_sf:
        base = read_base_register(state);
        define_cfa(state, base, read_signed_offset(state));
        return true;
    case DW_CFA_def_cfa_register:
        define_cfa(state, read_base_register(state), row->cfa_addend);
        return true;
    case DW_CFA_def_cfa_offset:
        row->cfa_addend = (int64_t)cursor_uleb(&state->program);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        row->cfa_addend = read_signed_offset(state);
        return true;
    case DW_CFA_def_cfa_expression:
        row->cfa = read_expression(state, RULE_EXPRESSION);
        return true;
    default:
        return false;
    }
}

static bool run_control_instruction(struct interpreter *state, uint8_t opcode)
{
    struct cursor *program = &state->program;
    switch (opcode) {
    case DW_CFA_set_loc:
        set_location(state);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(state, cursor_unsigned(program, 1U << (opcode - DW_CFA_advance_loc1)));
        return true;
    case DW_CFA_MIPS_advance_loc8:
        advance(state, cursor_u64(program));
        return true;
    case DW_CFA_remember_state:
        if (state->remembered_count == CFI_MAX_REMEMBERED_STATES)
            cursor_fail(program);
        else
            remember(&state->remembered[state->remembered_count++], state->row);
        return true;
    case DW_CFA_restore_state:
        if (state->remembered_count == 0)
            cursor_fail(program);
        else
            restore_state(state);
        return true;
    case DW_CFA_GNU_args_size:
        cursor_uleb(program);
        return true;
    /* The walk strips authentication codes from every return address, signed or not. */
    case CFA_AARCH64_SET_RA_STATE:
        cursor_uleb(program);
        cursor_sleb(program);
        return true;
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
    case DW_CFA_AARCH64_negate_ra_state:
    case DW_CFA_nop:
        return true;
    default:
        return false;
    }
}

static void run_instruction(struct interpreter *state)
{
    uint8_t opcode = cursor_u8(&state->program);
    uint8_t operand = opcode & OPERAND_BITS;
    switch (opcode - operand) {
    case DW_CFA_advance_loc:
        advance(state, operand);
        break;
    case DW_CFA_offset:
        set_rule(state, operand, read_rule(state, DW_CFA_offset_extended, operand));
        break;
    case DW_CFA_restore:
        set_rule(state, operand, initial_rule(state, operand));
        break;
    default:
        if (!run_cfa_instruction(state, opcode) && !run_control_instruction(state, opcode)) {
            uint64_t number = cursor_uleb(&state->program);
            set_rule(state, number, read_rule(state, opcode, number));
        }
    }
}

static bool run(struct interpreter *state, struct cursor program)
{
    state->program = program;
    while (state->program.left && state->location <= state->target)
        run_instruction(state);
    return !state->program.failed;
}

__attribute__((flatten)) bool cfi_row_at(const struct fde *fde, uint64_t address, struct row *row)
{
    if (fde->return_column >= REGISTER_COUNT)
        return false;
    *row = (struct row){.return_column = (uint8_t)fde->return_column,
                        .signal_frame = fde->signal_frame};
    struct remembered_state remembered[CFI_MAX_REMEMBERED_STATES];
    struct interpreter state = {.fde = fde,
                                .location = fde->start,
                                .target = address,
                                .row = row,
                                .remembered = remembered};
    if (!run(&state, fde->initial_instructions))
        return false;
    struct remembered_state initial;
    remember(&initial, row);
    state.initial = &initial;
    if (!run(&state, fde->instructions))
        return false;
    /* While instructions run, the addend holds the offset; see define_cfa(). */
    if (row->cfa.kind == RULE_REGISTER)
        row->cfa.offset = row->cfa_addend;
    row->cfa_addend = 0;
    return row->cfa.kind != RULE_UNSPECIFIED;
}
