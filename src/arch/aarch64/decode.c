#include "arch/aarch64/decode.h"

static bool is_64_bit(uint32_t word)
{
    return bit_is_set(word, 31);
}

/* Of an add or subtract that may write sp: it does unless it sets the flags. */
static uint8_t sum_destination(uint32_t word)
{
    return bit_is_set(word, 29) ? a64_register(word, 0) : a64_register_or_sp(word, 0);
}

static void decode_add_immediate(uint32_t word, struct instruction *instruction)
{
    int64_t amount = (int64_t)bit_field(word, 21, 10) << (bit_is_set(word, 22) ? 12 : 0);
    if (is_64_bit(word))
        note_move(instruction, sum_destination(word), a64_register_or_sp(word, 5),
                  bit_is_set(word, 30) ? -amount : amount);
    else
        note_clobber(instruction, sum_destination(word));
}

/* A rotated run of ones. Patterns that repeat within a register are of no use here: 0. */
static int64_t logical_immediate(uint32_t word)
{
    unsigned width = is_64_bit(word) ? 64 : 32;
    unsigned rotation = bit_field(word, 21, 16) % width;
    unsigned ones = bit_field(word, 15, 10) + 1;
    if (bit_is_set(word, 22) != is_64_bit(word) || ones >= width)
        return 0;
    uint64_t run = ((uint64_t)1 << ones) - 1;
    uint64_t rotated = run >> rotation | run << ((width - rotation) % width);
    return (int64_t)(rotated & UINT64_MAX >> (64 - width));
}

static void decode_logical_immediate(uint32_t word, struct instruction *instruction)
{
    enum {
        AND,
        ORR,
        EOR,
        ANDS
    };
    uint32_t operation = bit_field(word, 30, 29);
    uint8_t subject = operation == ANDS ? a64_register(word, 0) : a64_register_or_sp(word, 0);
    uint8_t source = a64_register(word, 5);
    int64_t value = logical_immediate(word);
    if (value && operation == ORR && source == NO_REGISTER)
        note_constant(instruction, subject, value);
    else if (value < 0 && operation == AND && source != NO_REGISTER)
        note_effect(instruction, (struct effect){EFFECT_ALIGN, subject, source, .offset = value});
    else
        note_clobber(instruction, subject);
}

static void decode_move_wide(uint32_t word, struct instruction *instruction)
{
    enum {
        MOVN = 0,
        MOVK = 3
    };
    uint32_t operation = bit_field(word, 30, 29);
    uint8_t subject = a64_register(word, 0);
    unsigned shift = 16 * bit_field(word, 22, 21);
    uint64_t value = (uint64_t)bit_field(word, 20, 5) << shift;
    uint64_t all = is_64_bit(word) ? UINT64_MAX : UINT32_MAX;
    if (operation == MOVK)
        note_insertion(instruction, subject, (int64_t)(all & ~((uint64_t)0xffff << shift)),
                       (int64_t)value);
    else
        note_constant(instruction, subject, (int64_t)(operation == MOVN ? all & ~value : value));
}

static void decode_data_immediate(uint32_t word, struct instruction *instruction)
{
    switch (bit_field(word, 25, 23)) {
    case 2:
        decode_add_immediate(word, instruction);
        break;
    case 3: /* addg and subg; minimum and maximum */
        note_clobber(instruction,
                     bit_is_set(word, 22) ? a64_register(word, 0) : a64_register_or_sp(word, 0));
        break;
    case 4:
        decode_logical_immediate(word, instruction);
        break;
    case 5:
        decode_move_wide(word, instruction);
        break;
    default: /* adr, adrp, bit fields, extr */
        note_clobber(instruction, a64_register(word, 0));
    }
}

static void decode_add_register(uint32_t word, struct instruction *instruction)
{
    bool extended = bit_is_set(word, 21);
    struct effect sum = {
        .kind = bit_is_set(word, 30) ? EFFECT_SUBTRACT : EFFECT_ADD,
        .subject = extended ? sum_destination(word) : a64_register(word, 0),
        .base = extended ? a64_register_or_sp(word, 5) : a64_register(word, 5),
        .other = a64_register(word, 16),
    };
    bool unshifted = extended ? bit_field(word, 14, 10) == 0x18 : bit_field(word, 15, 10) == 0;
    if (is_64_bit(word) && unshifted && sum.base != NO_REGISTER && sum.other != NO_REGISTER)
        note_effect(instruction, sum);
    else
        note_clobber(instruction, sum.subject);
}

static bool changes_only_flags_or_signature(uint32_t word)
{
    return (word & 0x1fe00000) == 0x1a400000 || /* ccmp, ccmn */
           (word & 0xffe07c00) == 0xba000400 || /* rmif */
           (word & 0xffffbc1f) == 0x3a00080d || /* setf8, setf16 */
           (word & 0xffff0000) == 0xdac10000;   /* pac*, aut*, xpac* */
}

static void decode_data_register(uint32_t word, struct instruction *instruction)
{
    uint8_t subject = a64_register(word, 0);
    if ((word & 0x7fffffe0) == 0x2a1f03e0) /* mov from the zero register */
        note_constant(instruction, subject, 0);
    else if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
        note_move(instruction, subject, a64_register(word, 16), 0);
    else if (bit_field(word, 28, 24) == 0x0b)
        decode_add_register(word, instruction);
    else if ((word & 0xffe0fc00) == 0x9ac01000) /* irg */
        note_clobber(instruction, a64_register_or_sp(word, 0));
    else if (!changes_only_flags_or_signature(word))
        note_clobber(instruction, subject);
}

static bool vector_result_is_general(uint32_t word)
{
    if ((word & 0x5f20fc00) == 0x1e200000) /* conversions and fmov, but not scvtf or ucvtf */
        return bit_field(word, 18, 17) != 1 && bit_field(word, 18, 16) != 7;
    return (word & 0x5f260000) == 0x1e000000 || /* to fixed point */
           (word & 0xbfe0ec00) == 0x0e002c00;   /* smov, umov */
}

static bool scalable_result_is_general(uint32_t word)
{
    return (word & 0xfffff000) == 0x04bf5000 || /* rdvl */
           (word & 0xff20e000) == 0x0420e000 || /* cnt, inc and dec by elements */
           (word & 0xff2ee000) == 0x0520a000 || /* lasta, lastb, clasta, clastb */
           (word & 0xff38c000) == 0x25208000 || /* cntp */
           (word & 0xff38f800) == 0x25288800 || /* inc and dec by predicate */
           (word & 0xffff8fe0) == 0xc04c03e0;   /* movt */
}

static void decode_scalable(uint32_t word, struct instruction *instruction)
{
    if ((word & 0xffa0f000) == 0x04205000) /* addvl, addpl */
        note_clobber(instruction, a64_register_or_sp(word, 0));
    else if (scalable_result_is_general(word))
        note_clobber(instruction, a64_register(word, 0));
}

static void decode_branch_register(uint32_t word, struct instruction *instruction)
{
    enum {
        BR,
        BLR,
        RET
    };
    uint32_t operation = bit_field(word, 23, 21);
    /* retaa and retab have no register field. */
    uint8_t target = operation == RET && bit_is_set(word, 11) ? AARCH64_LR : a64_register(word, 5);
    if (operation > RET || target == NO_REGISTER) {
        instruction->flow = FLOW_STOP;
    } else if (operation == BLR) {
        instruction->flow = FLOW_CALL_INDIRECT;
    } else if (operation == RET || target == AARCH64_LR) {
        instruction->flow = FLOW_RETURN;
        instruction->return_register = target;
    } else {
        instruction->flow = FLOW_JUMP_INDIRECT;
    }
}

static void decode_system(uint32_t word, struct instruction *instruction)
{
    if ((word & 0xffe0001f) == 0xd4000001) {
        instruction->flow = FLOW_SYSTEM_CALL;
        note_clobber(instruction, 0);
    } else if (!bit_is_set(word, 24)) { /* brk, hlt */
        instruction->flow = FLOW_STOP;
    } else if (bit_is_set(word, 21)) { /* mrs, sysl */
        note_clobber(instruction, a64_register(word, 0));
    }
    instruction->padding = word == A64_NOP;
}

static bool decode_control(uint32_t word, uint64_t address, struct instruction *instruction)
{
    int64_t distance;
    if (bit_field(word, 31, 25) == 0x6a) {
        decode_system(word, instruction);
        return true;
    }
    if (bit_field(word, 31, 25) == 0x6b) {
        decode_branch_register(word, instruction);
        return true;
    }
    instruction->flow = FLOW_JUMP;
    instruction->conditional = true;
    if (bit_field(word, 30, 26) == 0x05) {
        instruction->flow = bit_is_set(word, 31) ? FLOW_CALL : FLOW_JUMP;
        instruction->conditional = false;
        distance = signed_bit_field(word, 25, 0);
    } else if (bit_field(word, 30, 25) == 0x1b) { /* tbz, tbnz */
        distance = signed_bit_field(word, 18, 5);
    } else if (bit_field(word, 30, 25) == 0x1a || bit_field(word, 31, 24) == 0x54) {
        distance = signed_bit_field(word, 23, 5); /* cbz, cbnz, b.cond */
    } else {
        return false;
    }
    instruction->target = address + (uint64_t)(distance * A64_LENGTH);
    return true;
}

bool a64_decode(struct bytes bytes, uint64_t address, struct instruction *instruction)
{
    if (bytes.size < A64_LENGTH || address % A64_LENGTH)
        return false;
    uint32_t word = (uint32_t)load_little_endian(bytes.data, A64_LENGTH);
    instruction_begin(instruction, A64_LENGTH);
    switch (bit_field(word, 28, 25)) {
    case 0x0:
        if (bit_is_set(word, 31)) {
            decode_scalable(word, instruction);
            return true;
        }
        instruction->flow = FLOW_STOP;
        return bit_field(word, 31, 16) == 0; /* udf */
    case 0x1:
    case 0x3:
        return false;
    case 0x2:
        decode_scalable(word, instruction);
        return true;
    case 0x8:
    case 0x9:
        decode_data_immediate(word, instruction);
        return true;
    case 0xa:
    case 0xb:
        return decode_control(word, address, instruction);
    case 0x5:
    case 0xd:
        decode_data_register(word, instruction);
        return true;
    case 0x7:
    case 0xf:
        if (vector_result_is_general(word))
            note_clobber(instruction, a64_register(word, 0));
        return true;
    default:
        return a64_decode_memory(word, instruction);
    }
}
