/* What the analysis keeps between questions must not change its answers. */
#include "analysis/analysis.h"
#include "analysis/callee.h"
#include "arch/code.h"
#include "arm_support.h"
#include "base/text.h"
#include "support/support.h"

#include <criterion/criterion.h>
#include <elf.h>

static struct test_code code_in(uint16_t machine, const void *bytes, size_t size)
{
    struct test_code code = test_code_of(arch_of_machine(machine), NULL, 0);
    code.segment = (struct region){bytes, size, TEST_CODE_ADDRESS};
    return code;
}

static bool instructions_equal(const struct instruction *a, const struct instruction *b)
{
    return memcmp(a, b,
                  offsetof(struct instruction, effects) + a->effect_count * sizeof *a->effects) ==
           0;
}

Test(shared_work, a_cached_instruction_is_the_decoded_one)
{
    static const uint16_t machines[] = {EM_X86_64, EM_386, EM_AARCH64, EM_ARM};
    uint64_t words[1024];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = next_random(&seed);
    for (size_t m = 0; m < COUNT_OF(machines); m++) {
        struct test_code plain = code_in(machines[m], words, sizeof words);
        struct test_code cached = plain;
        cached.view.instructions = instruction_cache_create();
        struct code_reader reader = {.code = &cached.view};
        for (size_t i = 0; i < 4 * sizeof words; i++) {
            uint64_t address = TEST_CODE_ADDRESS + next_random(&seed) % sizeof words;
            struct instruction want;
            struct instruction got;
            bool is_code =
                read_instruction(&(struct code_reader){.code = &plain.view}, address, &want);
            if (read_instruction(&reader, address, &got) != is_code ||
                (is_code && !instructions_equal(&want, &got)))
                cr_assert_fail("%s, read %zu", plain.view.arch->name, i);
        }
        instruction_cache_destroy(cached.view.instructions);
    }
}

#define APPEND(text, bytes) text_append(text, bytes, sizeof(bytes) - 1)
/* imul %rax,%rax; test $1,%al; jz 1f; add $1,%rbx; 1: */
#define BRANCH "\x48\x0f\xaf\xc0\xa8\x01\x74\x04\x48\x83\xc3\x01"

static void append_branches(struct text *text, size_t count)
{
    while (count--)
        APPEND(text, BRANCH);
}

static const char *row_at(const struct test_code *code, uint64_t offset)
{
    struct row row;
    return analyse_frame(&code->view, TEST_CODE_ADDRESS + offset, false, &row) == ANALYSIS_FAILED
               ? "declined"
               : describe_row(code->view.arch, &row);
}

Test(shared_work, the_end_of_a_long_function_is_found_from_anywhere_in_any_order)
{
    enum {
        BRANCHES = 10000, /* more than one search may read */
        QUESTIONS = 20,
    };
    struct text text = {0};
    append_branches(&text, BRANCHES);
    APPEND(&text, "\x48\x83\xc4\x20\x5b\xc3"); /* add $32,%rsp; pop %rbx; ret */
    for (int is_backwards = 0; is_backwards < 2; is_backwards++) {
        struct test_code code = code_in(EM_X86_64, text.items, text.count);
        struct callee_cache callees = EMPTY_CALLEE_CACHE;
        code.view.callees = &callees;
        for (size_t i = 0; i < QUESTIONS; i++) {
            size_t branch = (is_backwards ? QUESTIONS - 1 - i : i) * (BRANCHES / QUESTIONS);
            cr_expect_str_eq(row_at(&code, branch * strlen(BRANCH)),
                             "cfa=rsp+48 rbx=[cfa-16] rip=[cfa-8]");
        }
        callee_cache_free(&callees);
    }
    array_free(&text);
}

Test(shared_work, what_a_path_did_before_a_shortcut_still_counts)
{
    struct text text = {0};
    APPEND(&text, "\x55\x48\x89\xe5\x53"); /* push %rbp; mov %rsp,%rbp; push %rbx */
    append_branches(&text, 300);
    APPEND(&text, "\x41\x54"); /* push %r12 */
    append_branches(&text, 300);
    /* pop %r12; mov -8(%rbp),%rbx; leave; ret */
    APPEND(&text, "\x41\x5c\x48\x8b\x5d\xf8\xc9\xc3");
    struct test_code code = code_in(EM_X86_64, text.items, text.count);
    struct callee_cache callees = EMPTY_CALLEE_CACHE;
    code.view.callees = &callees;
    cr_expect_str_eq(row_at(&code, 0), "cfa=rsp+8 rip=[cfa-8]");
    cr_expect_str_eq(row_at(&code, 1), "cfa=rsp+16 rbp=[cfa-16] rip=[cfa-8]");
    cr_expect_str_eq(row_at(&code, 5), "cfa=rbp+16 rbx=[cfa-24] rbp=[cfa-16] rip=[cfa-8]");
    cr_expect_gt(callees.shortcuts.count, 0);
    callee_cache_free(&callees);
    array_free(&text);
}
