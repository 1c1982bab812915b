/* Finds where jumps lead from their bytes and those just before them. */
#include "arch/x86/pattern.h"
#include "arch/x86/x86.h"
#include "base/cursor.h"

enum {
    OPCODE_JUMP = 0xe9,
    JUMP_LENGTH = 5,
    TABLE_DISTANCE = 48, /* how far before its jump a table's address is loaded */
};

bool x86_holds_jump_to(struct region code, uint64_t target)
{
    for (size_t offset = 0; offset + JUMP_LENGTH <= code.size; offset++) {
        const uint8_t *jump =
            memchr(code.data + offset, OPCODE_JUMP, code.size - offset - (JUMP_LENGTH - 1));
        if (!jump)
            break;
        offset = (size_t)(jump - code.data);
        if (load_little_endian(jump + 1, 4) ==
            (uint32_t)(target - code.address - offset - JUMP_LENGTH))
            return true;
    }
    return false;
}

/* 0 if the file does not hold it as read-only data. */
static uint64_t signed_at(const struct code_view *code, uint64_t address, size_t size)
{
    struct bytes bytes = region_from(code->segment_at(code, address), address);
    struct cursor cursor = cursor_over(bytes.data, bytes.size, HOST_IS_BIG_ENDIAN);
    return (uint64_t)cursor_signed(&cursor, size);
}

/* jmp *table(,%index,word) */
static uint64_t absolute_table(const struct code_view *code, struct region text, uint64_t jump)
{
    jump += (signed_at(code, jump, 1) & 0xf0) == 0x40; /* REX */
    uint64_t scale_and_base = code->arch->word_size == 8 ? 0xc5 : 0x85;
    if (!matches(text, jump, (struct pattern)PATTERN("\xff\x24")) ||
        (signed_at(code, jump + 2, 1) & 0xc7) != scale_and_base)
        return 0;
    return (uint32_t)signed_at(code, jump + 3, 4);
}

/* lea table(%rip),%base ... movslq (%base,%index,4),%entry ... jmp */
static uint64_t relative_table_64(struct region text, uint64_t jump)
{
    int base = -1;
    for (uint64_t at = jump - 1; jump - at < TABLE_DISTANCE; at--) {
        struct bytes bytes = region_from(text, at);
        const uint8_t *byte = bytes.data;
        if (bytes.size < 7 || (byte[0] & 0xf8) != 0x48)
            continue;
        if (base < 0 && byte[1] == 0x63 && (byte[2] & 7) == 4 && byte[3] >> 6 == 2)
            base = (byte[0] & 1) << 3 | (byte[3] & 7);
        else if (byte[1] == 0x8d && (byte[2] & 0xc7) == 5 &&
                 base == ((byte[0] & 4) << 1 | (byte[2] >> 3 & 7)))
            return at + 7 + (uint64_t)sign_extend(load_little_endian(byte + 3, 4), 32);
    }
    return 0;
}

/* In glibc's string functions: call thunk; add $distance,%ebx; add (%ebx,%index,4),%ebx; jmp */
static uint64_t relative_table_32(const struct code_view *code, struct region text, uint64_t jump)
{
    static const struct pattern branch = PATTERN("\xe8????\x81\xc3????\x03\x1c?\xff\xe3");
    uint64_t after_call = jump - 9;
    if (!matches(text, after_call - 5, branch))
        return 0;
    return (uint32_t)(after_call + signed_at(code, after_call + 2, 4));
}

bool x86_first_case(const struct code_view *code, uint64_t address, uint64_t *target)
{
    struct region text = code->segment_at(code, address);
    uint64_t table = absolute_table(code, text, address);
    if (table) {
        *target = (uint32_t)signed_at(code, table, 4); /* such code lies in the low 2 GiB */
    } else {
        table = code->arch->word_size == 8 ? relative_table_64(text, address)
                                           : relative_table_32(code, text, address);
        *target = table + signed_at(code, table, 4);
    }
    return table && *target != table && region_from(text, *target).size;
}
