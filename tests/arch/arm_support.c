#include "arch/arm_support.h"

#include "support/support.h"

#include <criterion/criterion.h>
#include <inttypes.h>

static void describe_effect(struct text *text, const char *const *names,
                            const struct effect *effect)
{
    const char *subject = effect->subject == NO_REGISTER ? "?" : names[effect->subject];
    const char *base = names[effect->base];
    switch (effect->kind) {
    case EFFECT_MOVE:
        text_printf(text, "%s=%s%+" PRId64 "; ", subject, base, effect->offset);
        break;
    case EFFECT_CONSTANT:
        text_printf(text, "%s=%" PRId64 "; ", subject, effect->offset);
        break;
    case EFFECT_ALIGN:
        text_printf(text, "%s=%s&%" PRId64 "; ", subject, base, effect->offset);
        break;
    case EFFECT_LOAD:
        text_printf(text, "%s=[%s%+" PRId64 "]; ", subject, base, effect->offset);
        break;
    case EFFECT_STORE:
        text_printf(text, "[%s%+" PRId64 "]=%s", base, effect->offset, subject);
        if (effect->subject == NO_REGISTER)
            text_printf(text, "%d", effect->size);
        text_append_string(text, "; ");
        break;
    default:
        text_printf(text, "%s=%s%c%s; ", subject, base, effect->kind == EFFECT_ADD ? '+' : '-',
                    names[effect->other]);
    }
}

static const char *describe_instruction(struct text *text, const struct arch *arch,
                                        const struct instruction *instruction)
{
    static const char *const flows[] = {
        [FLOW_NEXT] = "next",
        [FLOW_CALL] = "call",
        [FLOW_CALL_INDIRECT] = "call ?",
        [FLOW_JUMP] = "jump",
        [FLOW_JUMP_INDIRECT] = "jump ?",
        [FLOW_JUMP_AWAY] = "jump away",
        [FLOW_SWITCH] = "switch",
        [FLOW_RETURN] = "return",
        [FLOW_SYSTEM_CALL] = "system call",
        [FLOW_STOP] = "stop",
    };
    for (size_t i = 0; i < instruction->effect_count; i++)
        describe_effect(text, arch->register_names, &instruction->effects[i]);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (instruction->clobbered & REGISTER_BIT(number))
            text_printf(text, "%s=?; ", arch->register_names[number]);
    }
    text_printf(text, "%s%s", instruction->conditional ? "if " : "", flows[instruction->flow]);
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP)
        text_printf(text, " %+" PRId64, (int64_t)instruction->target - TEST_CODE_ADDRESS);
    if (instruction->flow == FLOW_RETURN)
        text_printf(text, " %s", arch->register_names[instruction->return_register]);
    if (instruction->conditional_next)
        text_printf(text, " %d conditional", instruction->conditional_next);
    return text_string(text);
}

static bool decode_word(const struct arch *arch, uint64_t mode, uint32_t word,
                        struct instruction *instruction)
{
    struct bytes bytes = {(const uint8_t *)&word, sizeof word};
    return arch->decode(bytes, TEST_CODE_ADDRESS + mode, instruction);
}

void expect_decodings(const struct arch *arch, uint64_t mode, const struct decoding *decodings,
                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct instruction instruction;
        struct text text = {0};
        const char *meaning = decode_word(arch, mode, decodings[i].encoding, &instruction)
                                  ? describe_instruction(&text, arch, &instruction)
                                  : "invalid";
        cr_expect_str_eq(meaning, decodings[i].meaning, "%s: %s", decodings[i].assembly, meaning);
        array_free(&text);
    }
}

static bool is_sane(const struct arch *arch, const struct instruction *instruction)
{
    bool sane = instruction->effect_count <= MAX_EFFECTS && !(instruction->clobbered >> arch->pc);
    for (size_t i = 0; sane && i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        sane = effect->other < arch->pc &&
               (effect->base < arch->pc || effect->kind == EFFECT_CONSTANT) &&
               (effect->subject <= arch->pc || effect->kind == EFFECT_STORE);
    }
    return sane;
}

void expect_sane_random_decodings(const struct arch *arch, uint64_t mode)
{
    uint64_t seed = 1;
    for (int i = 0; i < 500000; i++) {
        uint32_t word = (uint32_t)next_random(&seed);
        struct instruction instruction;
        if (decode_word(arch, mode, word, &instruction) && !is_sane(arch, &instruction))
            cr_assert_fail("%08" PRIx32, word);
    }
}

static struct region segment_at(const struct code_view *view, uint64_t address)
{
    const struct test_code *code = (const struct test_code *)view;
    return region_from(code->segment, address).size ? code->segment : (struct region){0};
}

static struct region section(const struct code_view *view, const char *name)
{
    const struct test_code *code = (const struct test_code *)view;
    return strcmp(name, ".ARM.exidx") == 0 ? code->exception_index : (struct region){0};
}

static bool function_at(const struct code_view *view, uint64_t address,
                        struct code_function *function)
{
    *function = ((const struct test_code *)view)->function;
    return address - (function->start & ~(uint64_t)view->arch->mode_bit) < function->size;
}

struct test_code test_code_of(const struct arch *arch, const uint32_t *words, size_t count)
{
    return (struct test_code){
        .view = {arch, .segment_at = segment_at, .section = section, .function_at = function_at},
        .segment = {(const uint8_t *)words, count * sizeof *words, TEST_CODE_ADDRESS},
    };
}

static void describe_rule(struct text *text, const struct arch *arch, const char *name,
                          const struct rule *rule)
{
    const char *base = rule->kind == RULE_AT_CFA ? "cfa" : arch->register_names[rule->base];
    if (rule->kind == RULE_REGISTER)
        text_printf(text, " %s=%s%+" PRId64, name, base, rule->offset);
    else if (rule->kind == RULE_AT_CFA || rule->kind == RULE_AT_REGISTER)
        text_printf(text, " %s=[%s%+" PRId64 "]", name, base, rule->offset);
}

const char *describe_row(const struct arch *arch, const struct row *row)
{
    static struct text text;
    text.count = 0;
    describe_rule(&text, arch, "cfa", &row->cfa);
    for (unsigned number = 0; number <= arch->pc; number++)
        describe_rule(&text, arch, arch->register_names[number], &row->registers[number]);
    return text_string(&text) + 1;
}
