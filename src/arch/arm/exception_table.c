/*
 * .ARM.exidx and .ARM.extab, as the Exception Handling ABI for the Arm Architecture defines them.
 * An entry undoes a function's whole prologue, so it holds at calls but not at every instruction.
 */
#include "arch/arm/arm.h"
#include "arch/code.h"
#include "arch/emulator.h"

#include <dwarf.h>

enum {
    ENTRY_SIZE = 8,
    CANNOT_UNWIND = 1,
    FINISH = 0xb0,
    CALL_SEARCH_LIMIT = 64, /* instructions */
};

/* Opcodes are packed into words from the top byte down. */
struct opcodes {
    struct bytes words;
    size_t next, end; /* byte positions */
};

/* Follows the 31-bit relative pointer at `address`. */
static uint64_t pointer_at(struct region region, uint64_t address)
{
    return (uint32_t)(address + (uint64_t)sign_extend(code_at(region, address, 4), 31));
}

/* The address of the last entry that starts at or before `address`. */
static bool find_entry(struct region index, uint64_t address, uint64_t *entry)
{
    size_t low = 0;
    size_t high = index.size / ENTRY_SIZE;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (without_thumb_bit(pointer_at(index, index.address + middle * ENTRY_SIZE)) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    *entry = index.address + (low - 1) * ENTRY_SIZE;
    return low > 0;
}

/* Linkers merge neighbours' entries, but not those in .ARM.extab, which may have landing pads. */
uint64_t arm_table_function_start(const struct code_view *code, uint64_t address)
{
    struct region index = code->section(code, ".ARM.exidx");
    uint64_t entry;
    if (!find_entry(index, address, &entry))
        return 0;
    uint32_t head = code_at(index, entry + 4, 4);
    bool is_inline = head == CANNOT_UNWIND || bit_is_set(head, 31);
    return is_inline ? 0 : without_thumb_bit(pointer_at(index, entry));
}

static bool find_opcodes(const struct code_view *code, uint64_t address, struct opcodes *opcodes)
{
    struct region region = code->section(code, ".ARM.exidx");
    uint64_t entry;
    if (!find_entry(region, address, &entry))
        return false;
    uint64_t place = entry + 4;
    uint32_t head = code_at(region, place, 4);
    if (head == CANNOT_UNWIND)
        return false;
    if (!bit_is_set(head, 31)) {
        place = pointer_at(region, place);
        region = code->segment_at(code, place);
        head = code_at(region, place, 4);
    }

    *opcodes = (struct opcodes){.words = region_from(region, place)};
    if (!bit_is_set(head, 31)) { /* a personality routine; GCC's and LLVM's share this layout */
        opcodes->next = 5;
        opcodes->end = 8 + 4 * (size_t)bit_field(code_at(region, place + 4, 4), 31, 24);
    } else if (bit_field(head, 30, 24) == 0) {
        opcodes->next = 1;
        opcodes->end = 4;
    } else if (bit_field(head, 30, 24) <= 2) {
        opcodes->next = 2;
        opcodes->end = 4 + 4 * (size_t)bit_field(head, 23, 16);
    } else {
        return false;
    }
    return opcodes->words.data && opcodes->end <= opcodes->words.size;
}

static uint32_t next_opcode(struct opcodes *opcodes)
{
    return opcodes->next < opcodes->end ? opcodes->words.data[opcodes->next++ ^ 3] : FINISH;
}

/* The row's CFA serves as the ABI's virtual stack pointer. */
static bool advance(struct row *row, int64_t distance)
{
    *(row->cfa.kind == RULE_REGISTER ? &row->cfa.offset : &row->cfa_addend) += distance;
    return true;
}

static bool pop(struct row *row, uint32_t registers)
{
    if (!registers || row->cfa.kind != RULE_REGISTER)
        return false;
    for (unsigned number = 0; number < ARM_REGISTER_COUNT; number++) {
        if (bit_is_set(registers, number)) {
            row->registers[number] = row->cfa;
            row->registers[number].kind = RULE_AT_REGISTER;
            advance(row, ARM_WORD_SIZE);
        }
    }
    if (bit_is_set(registers, ARM_SP)) {
        row->cfa = row->registers[ARM_SP];
        row->registers[ARM_SP] = (struct rule){0};
    }
    return true;
}

static bool continue_from(struct row *row, uint8_t base)
{
    bool was_popped = row->registers[base].kind != RULE_UNSPECIFIED;
    row->cfa = was_popped ? row->registers[base] : (struct rule){RULE_REGISTER, .base = base};
    row->cfa_addend = 0;
    return base != ARM_SP && base != ARM_PC;
}

static bool advance_far(struct opcodes *opcodes, struct row *row)
{
    int64_t words = 0;
    for (unsigned shift = 0; shift < 32 && opcodes->next < opcodes->end; shift += 7) {
        uint32_t byte = next_opcode(opcodes);
        words |= (int64_t)bit_field(byte, 6, 0) << shift;
        if (!bit_is_set(byte, 7))
            return advance(row, 0x204 + ARM_WORD_SIZE * words);
    }
    return false;
}

static int64_t doubles_size(uint32_t count_less_one)
{
    return 8 * ((int64_t)count_less_one + 1);
}

/* False for "refuse to unwind", spare opcodes and those of the long gone Wireless MMX. */
static bool run_opcode(uint32_t opcode, struct opcodes *opcodes, struct row *row)
{
    int64_t short_distance = ARM_WORD_SIZE * ((int64_t)bit_field(opcode, 5, 0) + 1);
    switch (opcode) {
    case 0x00 ... 0x3f:
        return advance(row, short_distance);
    case 0x40 ... 0x7f:
        return advance(row, -short_distance);
    case 0x80 ... 0x8f:
        return pop(row, bit_field(opcode, 3, 0) << 12 | next_opcode(opcodes) << 4);
    case 0x90 ... 0x9f:
        return continue_from(row, arm_register(opcode, 0));
    case 0xa0 ... 0xaf: /* a run from r4, and perhaps lr */
        return pop(row, ((2U << bit_field(opcode, 2, 0)) - 1) << 4 | bit_field(opcode, 3, 3)
                                                                         << ARM_LR);
    case 0xb1: {
        uint32_t registers = next_opcode(opcodes);
        return registers <= 0xf && pop(row, registers);
    }
    case 0xb2:
        return advance_far(opcodes, row);
    case 0xb3: /* as fstmfdx saved them, with a word to spare */
        return advance(row, doubles_size(bit_field(next_opcode(opcodes), 3, 0)) + ARM_WORD_SIZE);
    case 0xb8 ... 0xbf:
        return advance(row, doubles_size(bit_field(opcode, 2, 0)) + ARM_WORD_SIZE);
    case 0xc8:
    case 0xc9:
        return advance(row, doubles_size(bit_field(next_opcode(opcodes), 3, 0)));
    case 0xd0 ... 0xd7:
        return advance(row, doubles_size(bit_field(opcode, 2, 0)));
    default:
        return false;
    }
}

/* The form that CFI has, and that the walk is quickest with. */
static void make_relative_to_cfa(struct row *row)
{
    for (unsigned number = 0; number < ARM_REGISTER_COUNT; number++) {
        struct rule *rule = &row->registers[number];
        if (row->cfa.kind == RULE_REGISTER && rule->kind == RULE_AT_REGISTER &&
            rule->base == row->cfa.base)
            *rule = (struct rule){RULE_AT_CFA, .offset = rule->offset - row->cfa.offset};
    }
}

/* ldr lr, [sp, #64]; add sp, #72; bx lr */
static bool is_in_throw(struct region code, uint64_t return_address)
{
    uint64_t address = without_thumb_bit(return_address);
    if (return_address & THUMB_BIT)
        return code_at(code, address, 4) == 0xe040f8dd &&
               code_at(code, address + 4, 4) == 0x4770b012;
    return code_at(code, address, 4) == 0xe59de040 && code_at(code, address + 4, 4) == 0xe28dd048;
}

/*
 * libgcc's _Unwind_RaiseException and its kin push every register, and the unwinder then turns
 * those very words into the registers of outer frames. The return address is the true one only
 * while the saved sp is still the CFA; after that, the expression fails.
 */
static void throw_row(struct row *row)
{
    enum {
        FIRST_SLOT = 8,
        FRAME_SIZE = 72
    };
    // clang-format off
    static const uint8_t link_slot[] = {
        DW_OP_dup, DW_OP_breg13, FIRST_SLOT + ARM_WORD_SIZE * ARM_SP, DW_OP_deref, DW_OP_eq,
        DW_OP_bra, 1, 0, DW_OP_drop, /* unless they are equal, nothing is left to subtract from */
        DW_OP_lit8, DW_OP_minus,
    };
    // clang-format on
    *row = (struct row){
        .cfa = {RULE_REGISTER, .base = ARM_SP, .offset = FIRST_SLOT},
        .return_column = ARM_LR,
        .is_overwritten = true,
    };
    pop(row, REGISTER_BIT(ARM_SP) - 1);
    row->cfa.offset = FRAME_SIZE;
    row->registers[ARM_LR] = (struct rule){RULE_AT_EXPRESSION, .expression_size = sizeof link_slot,
                                           .expression = link_slot};
}

static bool row_during_call(const struct code_view *code, uint64_t return_address, struct row *row)
{
    if (is_in_throw(code->segment_at(code, without_thumb_bit(return_address)), return_address)) {
        throw_row(row);
        return true;
    }
    struct opcodes opcodes;
    if (!find_opcodes(code, without_thumb_bit(return_address) - 1, &opcodes))
        return false;
    *row = (struct row){.cfa = {RULE_REGISTER, .base = ARM_SP}};
    for (uint32_t opcode; (opcode = next_opcode(&opcodes)) != FINISH;) {
        if (!run_opcode(opcode, &opcodes, row))
            return false;
    }
    make_relative_to_cfa(row);
    row->return_column = row->registers[ARM_PC].kind == RULE_UNSPECIFIED ? ARM_LR : ARM_PC;
    /* The call overwrote lr. An entry that saves none is a neighbour's, or a noreturn function's.
     */
    return row->registers[row->return_column].kind != RULE_UNSPECIFIED;
}

/* Some prologues make room first, and then save registers one or two at a time. */
static bool may_save_register(const struct instruction *instruction)
{
    register_set preserved = ARM_CALLEE_SAVED | REGISTER_BIT(ARM_LR);
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind == EFFECT_STORE && effect->base == ARM_SP &&
            effect->subject != NO_REGISTER && preserved & REGISTER_BIT(effect->subject))
            return true;
    }
    return false;
}

/* An instruction is in the body if it leads to a call with the frame left as it is. */
static bool row_before_call(const struct code_view *code, uint64_t address, struct row *row)
{
    struct region segment = code->segment_at(code, without_thumb_bit(address));
    register_set written = 0;
    struct instruction instruction;
    for (int i = 0; i < CALL_SEARCH_LIMIT && arm_decode_at(segment, address, &instruction); i++) {
        address += instruction.length;
        if (is_call(&instruction))
            return row_during_call(code, address, row) && !(written & REGISTER_BIT(row->cfa.base));
        written |= registers_written(&instruction);
        if (written & REGISTER_BIT(ARM_SP) || may_save_register(&instruction))
            return false;
        if (instruction.flow == FLOW_JUMP && !instruction.conditional)
            address = instruction.target;
        else if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_JUMP)
            return false;
    }
    return false;
}

bool arm_table_row(const struct code_view *code, uint64_t address, bool is_return, struct row *row)
{
    return is_return ? row_during_call(code, address, row) : row_before_call(code, address, row);
}
