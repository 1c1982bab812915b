/* Input: a byte of flags, a byte with the size of .eh_frame_hdr, that header, then the entries. */
#include "cfi/expression.h"
#include "cfi/index.h"
#include "cfi/interpreter.h"
#include "fuzz.h"

enum {
    FRAMES_ADDRESS = 0x2000,
    MOST_ENTRIES = 32,
};

static bool read_register(void *context, uint64_t number, uint64_t *value)
{
    (void)context;
    *value = number * 0x1111;
    return number < 32;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value)
{
    (void)context;
    fuzz_require(size >= 1 && size <= 8);
    *value = ~address;
    return address % 7 != 0;
}

static void evaluate(struct bytes expression, uint8_t address_size)
{
    uint32_t budget = 500;
    struct expression_target target = {.address_size = address_size,
                                       .cfa = &(uint64_t){0x7000},
                                       .budget = &budget,
                                       .read_register = read_register,
                                       .read_memory = read_memory};
    uint64_t result;
    if (evaluate_expression(expression, &target, &result) == EXPRESSION_DONE)
        fuzz_require(result == low_bytes(result, address_size));
}

static void check_rule(const struct cfi_section *section, const struct rule *rule)
{
    if (rule->kind != RULE_EXPRESSION && rule->kind != RULE_AT_EXPRESSION)
        return;
    const uint8_t *end = section->bytes.data + section->bytes.size;
    fuzz_require(rule->expression >= section->bytes.data &&
                 rule->expression + rule->expression_size <= end);
    evaluate((struct bytes){rule->expression, rule->expression_size}, section->address_size);
}

static void interpret(const struct cfi_index *index, uint64_t address)
{
    struct fde fde;
    struct row row;
    if (cfi_index_find(index, address, &fde) != CFI_FOUND)
        return;
    fuzz_require(address - fde.start < fde.size);
    if (!cfi_row_at(&fde, address, &row))
        return;
    fuzz_require(row.return_column < REGISTER_COUNT);
    check_rule(&index->section, &row.cfa);
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        check_rule(&index->section, &row.registers[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size, false);
    uint8_t flags = cursor_u8(&input);
    struct cursor header = cursor_split(&input, cursor_u8(&input));
    struct cfi_section section = {.bytes = {input.next, input.left, FRAMES_ADDRESS},
                                  .is_debug_frame = flags & 1,
                                  .address_size = flags & 2 ? 4 : 8};
    evaluate((struct bytes){input.next, input.left}, section.address_size);

    struct cfi_index index;
    cfi_index_build(&index, section,
                    (struct region){header.next, header.left, FRAMES_ADDRESS - header.left});
    uint64_t offset = 0;
    for (size_t i = 0; i < MOST_ENTRIES && offset < input.left; i++) {
        struct fde fde;
        if (cfi_read_fde(&section, offset, &fde) == CFI_FOUND) {
            interpret(&index, fde.start);
            interpret(&index, fde.start + fde.size - 1);
        }
        uint64_t next = cfi_next_entry(&section, offset);
        fuzz_require(next > offset);
        offset = next;
    }
    cfi_index_free(&index);
    return 0;
}
