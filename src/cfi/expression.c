#include "cfi/expression.h"

#include "cfi/entry.h"

#include <dwarf.h>

/* A malformed expression fails the program's cursor, which ends the loop. */
struct evaluation {
    const struct expression_target *target;
    struct bytes expression;
    struct cursor program;
    bool refused;
    size_t depth;
    uint64_t *stack;
};

static void push(struct evaluation *state, uint64_t value)
{
    if (state->depth == EXPRESSION_MAX_STACK)
        cursor_fail(&state->program);
    else
        state->stack[state->depth++] = low_bytes(value, state->target->address_size);
}

static uint64_t peek(struct evaluation *state, size_t below_top)
{
    if (below_top < state->depth)
        return state->stack[state->depth - 1 - below_top];
    cursor_fail(&state->program);
    return 0;
}

static uint64_t pop(struct evaluation *state)
{
    uint64_t value = peek(state, 0);
    state->depth -= state->depth > 0;
    return value;
}

static int64_t as_signed(const struct evaluation *state, uint64_t value)
{
    return sign_extend(value, 8U * state->target->address_size);
}

static void push_register(struct evaluation *state, uint64_t number, int64_t offset)
{
    uint64_t value = 0;
    if (!state->program.failed)
        state->refused = !state->target->read_register(state->target->context, number, &value);
    push(state, value + (uint64_t)offset);
}

static void dereference(struct evaluation *state, size_t size)
{
    uint64_t address = pop(state);
    uint64_t value = 0;
    if (size == 0 || size > state->target->address_size)
        cursor_fail(&state->program);
    if (state->program.failed)
        return;
    state->refused = !state->target->read_memory(state->target->context, address, size, &value);
    push(state, value);
}

static void jump(struct evaluation *state, bool taken)
{
    int64_t distance = cursor_signed(&state->program, 2);
    if (!taken || state->program.failed)
        return;
    uint64_t position = state->expression.size - state->program.left + (uint64_t)distance;
    state->program = cfi_cursor(state->expression.data, state->expression.size);
    cursor_take(&state->program, position);
}

static uint64_t divide(struct evaluation *state, uint8_t opcode, uint64_t a, uint64_t b)
{
    int64_t divisor = as_signed(state, b);
    if (divisor == 0) {
        cursor_fail(&state->program);
        return 0;
    }
    if (opcode == DW_OP_mod)
        return a % b;
    return divisor == -1 ? -a : (uint64_t)(as_signed(state, a) / divisor);
}

static uint64_t combine(struct evaluation *state, uint8_t opcode)
{
    uint64_t b = pop(state);
    uint64_t a = pop(state);
    int order = COMPARE(as_signed(state, a), as_signed(state, b));
    switch (opcode) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
    case DW_OP_mod:
        return divide(state, opcode, a, b);
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(as_signed(state, a) >> MIN(b, 63));
    case DW_OP_eq:
        return order == 0;
    case DW_OP_ne:
        return order != 0;
    case DW_OP_lt:
        return order < 0;
    case DW_OP_le:
        return order <= 0;
    case DW_OP_gt:
        return order > 0;
    case DW_OP_ge:
        return order >= 0;
    default:
        cursor_fail(&state->program);
        return 0;
    }
}

static bool push_operand(struct evaluation *state, uint8_t opcode)
{
    struct cursor *program = &state->program;
    const struct expression_target *target = state->target;
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
        push(state, (uint64_t)opcode - DW_OP_lit0);
    } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        unsigned variant = (unsigned)opcode - DW_OP_const1u; /* 1u, 1s, 2u, 2s, ... */
        size_t size = 1U << (variant / 2);
        push(state,
             variant % 2 ? (uint64_t)cursor_signed(program, size) : cursor_unsigned(program, size));
    } else if (opcode == DW_OP_constu) {
        push(state, cursor_uleb(program));
    } else if (opcode == DW_OP_consts) {
        push(state, (uint64_t)cursor_sleb(program));
    } else if (opcode == DW_OP_addr) {
        push(state, cursor_unsigned(program, target->address_size) + target->load_bias);
    } else if (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31) {
        push_register(state, (uint64_t)opcode - DW_OP_reg0, 0);
    } else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
        push_register(state, (uint64_t)opcode - DW_OP_breg0, cursor_sleb(program));
    } else if (opcode == DW_OP_regx || opcode == DW_OP_bregx) {
        uint64_t number = cursor_uleb(program);
        push_register(state, number, opcode == DW_OP_bregx ? cursor_sleb(program) : 0);
    } else if (opcode == DW_OP_call_frame_cfa && target->cfa) {
        push(state, *target->cfa);
    } else {
        return false;
    }
    return true;
}

/* Moves the top of the stack down to be its `count`th entry. */
static void rotate(struct evaluation *state, size_t count)
{
    uint64_t top = peek(state, 0);
    peek(state, count - 1);
    if (state->program.failed)
        return;
    uint64_t *lowest = &state->stack[state->depth - count];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static void operate(struct evaluation *state, uint8_t opcode)
{
    struct cursor *program = &state->program;
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_dup:
        push(state, peek(state, 0));
        break;
    case DW_OP_over:
        push(state, peek(state, 1));
        break;
    case DW_OP_pick:
        push(state, peek(state, cursor_u8(program)));
        break;
    case DW_OP_drop:
        pop(state);
        break;
    case DW_OP_swap:
        rotate(state, 2);
        break;
    case DW_OP_rot:
        rotate(state, 3);
        break;
    case DW_OP_deref:
        dereference(state, state->target->address_size);
        break;
    case DW_OP_deref_size:
        dereference(state, cursor_u8(program));
        break;
    case DW_OP_abs: {
        uint64_t value = pop(state);
        push(state, as_signed(state, value) < 0 ? -value : value);
        break;
    }
    case DW_OP_neg:
        push(state, -pop(state));
        break;
    case DW_OP_not:
        push(state, ~pop(state));
        break;
    case DW_OP_plus_uconst: {
        uint64_t addend = cursor_uleb(program);
        push(state, pop(state) + addend);
        break;
    }
    case DW_OP_skip:
        jump(state, true);
        break;
    case DW_OP_bra:
        jump(state, pop(state) != 0);
        break;
    default:
        push(state, combine(state, opcode));
    }
}

enum expression_status evaluate_expression(struct bytes expression,
                                           const struct expression_target *target, uint64_t *result)
{
    uint64_t stack[EXPRESSION_MAX_STACK];
    struct evaluation state = {
        .target = target,
        .expression = expression,
        .program = cfi_cursor(expression.data, expression.size),
        .stack = stack,
    };
    if (target->cfa)
        push(&state, *target->cfa);
    for (unsigned steps = 0; state.program.left; steps++) {
        if (steps == EXPRESSION_MAX_STEPS || *target->budget == 0)
            return EXPRESSION_MALFORMED;
        --*target->budget;
        uint8_t opcode = cursor_u8(&state.program);
        if (!push_operand(&state, opcode))
            operate(&state, opcode);
        if (state.refused)
            return EXPRESSION_REFUSED;
    }
    *result = pop(&state);
    return state.program.failed ? EXPRESSION_MALFORMED : EXPRESSION_DONE;
}
