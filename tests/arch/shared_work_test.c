/* What the analysis keeps between questions must not change its answers. */
#include "analysis/analysis.h"
#include "analysis/callee.h"
#include "analysis/trail.h"
#include "analysis/visits.h"
#include "arch/run.h"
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

static const uint16_t x86_machines[] = {EM_X86_64, EM_386};

/* Each start is followed by several ends, and there are more encodings than a cache has room for.
 */
Test(shared_work, a_cached_instruction_is_the_decoded_one)
{
    for (size_t m = 0; m < COUNT_OF(x86_machines); m++) {
        uint64_t words[4] = {0};
        struct test_code plain = code_in(x86_machines[m], words, sizeof words);
        struct test_code cached = plain;
        cached.view.encodings = encoding_cache_create();
        uint64_t seed = 1;
        for (size_t i = 0; i < 200000; i++) {
            uint64_t noise[2] = {next_random(&seed), next_random(&seed)};
            size_t kept = i % 4 ? 1 + next_random(&seed) % 5 : 0;
            if (i % 4 == 1)
                memset(noise, 0, sizeof noise);
            memcpy((char *)words + kept, noise, sizeof noise);
            struct instruction want;
            struct instruction got;
            bool is_code = read_instruction(&(struct code_reader){.code = &plain.view},
                                            TEST_CODE_ADDRESS, &want);
            if (read_instruction(&(struct code_reader){.code = &cached.view}, TEST_CODE_ADDRESS,
                                 &got) != is_code ||
                (is_code && !instructions_equal(&want, &got)))
                cr_assert_fail("%s, read %zu", plain.view.arch->name, i);
        }
        encoding_cache_destroy(cached.view.encodings);
    }
}

Test(shared_work, a_run_ends_in_the_same_place_whatever_is_cached)
{
    uint64_t words[1024];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = next_random(&seed);
    for (size_t m = 0; m < COUNT_OF(x86_machines); m++) {
        struct test_code plain = code_in(x86_machines[m], words, sizeof words);
        struct test_code cached = plain;
        cached.view.encodings = encoding_cache_create();
        for (size_t i = 0; i < 2 * sizeof words; i++) {
            uint64_t address = TEST_CODE_ADDRESS + next_random(&seed) % sizeof words;
            struct run want = {address, address + i % 40, (unsigned)(i % 11)};
            struct run got = want;
            struct instruction last[2];
            bool is_code = read_run(&(struct code_reader){.code = &plain.view}, &want, &last[0]);
            if (read_run(&(struct code_reader){.code = &cached.view}, &got, &last[1]) != is_code ||
                got.address != want.address || got.budget != want.budget ||
                (is_code && !instructions_equal(&last[0], &last[1])))
                cr_assert_fail("%s, run %zu", plain.view.arch->name, i);
        }
        encoding_cache_destroy(cached.view.encodings);
    }
}

/* Where a run from the start ends, with a cache that fills on the way. */
static uint64_t end_of_cached_run(const char *bytes, unsigned size)
{
    struct test_code code = code_in(EM_X86_64, bytes, size);
    code.view.encodings = encoding_cache_create();
    struct run run = {TEST_CODE_ADDRESS, NO_LIMIT, size};
    struct instruction last;
    cr_assert(read_run(&(struct code_reader){.code = &code.view}, &run, &last));
    encoding_cache_destroy(code.view.encodings);
    return run.address;
}

Test(shared_work, a_comparison_with_sp_is_not_taken_for_plain)
{
    /* cmp %r11,%rsp; nop; cmp %r11,%rsp; jne .-3; and room to look them up */
    static const char bytes[32] = "\x4c\x39\xdc\x90\x4c\x39\xdc\x75\xfb";
    cr_expect_eq(end_of_cached_run(bytes, sizeof bytes), TEST_CODE_ADDRESS + 4);
}

Test(shared_work, an_or_that_changes_sp_is_not_taken_for_the_probe_that_does_not)
{
    /* or $0,%rsp; or $15,%rsp; ret; and room to look them up */
    static const char bytes[32] = "\x48\x83\xcc\x00\x48\x83\xcc\x0f\xc3";
    cr_expect_eq(end_of_cached_run(bytes, sizeof bytes), TEST_CODE_ADDRESS + 4);
}

Test(shared_work, what_a_call_reaches_is_the_same_with_and_without_the_cache)
{
    /* jz 1f; ret; nop; nop; 1: xor %eax,%eax; ret; nop; ret */
    static const char bytes[] = "\x74\x03\xc3\x90\x90\x31\xc0\xc3\x90\xc3";
    static const char reached[] = "+++--+++--";
    struct test_code code = code_in(EM_X86_64, bytes, strlen(reached));
    struct callee_cache callees = EMPTY_CALLEE_CACHE;
    for (int is_cached = 0; is_cached < 2; is_cached++) {
        code.view.callees = is_cached ? &callees : NULL;
        for (size_t i = 0; reached[i]; i++) {
            uint64_t address = TEST_CODE_ADDRESS + i;
            cr_expect_eq(analyse_may_reach(&code.view, TEST_CODE_ADDRESS, address, address),
                         reached[i] == '+', "at %zu", i);
        }
    }
    cr_expect_eq(callees.extents.count, 1);
    callee_cache_free(&callees);
}

Test(shared_work, an_address_is_visited_once_with_each_of_a_few_marks)
{
    struct visits visits = {0};
    for (uint64_t address = 0; address < 4 * (uint64_t)VISITS_PAGE; address += VISITS_PAGE - 1) {
        cr_expect_not(visits_hold(&visits, address));
        cr_expect(visits_add(&visits, address, 7, 2));
        cr_expect_not(visits_add(&visits, address, 7, 2));
        cr_expect(visits_add(&visits, address, 8, 2));
        cr_expect_not(visits_add(&visits, address, 9, 2));
        cr_expect(visits_hold(&visits, address));
    }
    cr_expect_not(visits_add(&visits, 0, 8, 2));
    cr_expect(visits_add(&visits, 1, 9, 2));
    visits_free(&visits);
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

Test(shared_work, a_trail_is_replayed_from_the_last_state_that_another_left)
{
    enum {
        PUSHES = 2000,
    };
    static uint8_t pushes[PUSHES];
    memset(pushes, 0x53, sizeof pushes);
    struct test_code code = code_in(EM_X86_64, pushes, sizeof pushes);
    struct code_reader reader = {.code = &code.view};
    struct trails trails = {0};
    struct trail trail = trail_begin(&trails, code.view.arch, NULL);
    for (int i = 0; i < PUSHES; i++) {
        uint64_t address = TEST_CODE_ADDRESS + (uint64_t)i;
        trail_pass(&trails, &trail, address, address + 1);
        struct emulator emulator;
        trail_replay(&trails, &trail, &reader, &emulator);
        cr_assert_eq(emulator.registers[code.view.arch->sp].offset, -8 * (i + 1));
        /* Code that is replayed again from far back now gives the wrong sp. */
        if (i >= PUSHES / 4)
            pushes[i - PUSHES / 4] = 0x90;
    }
    trails_free(&trails);
}

Test(shared_work, what_a_path_did_before_a_shortcut_still_counts)
{
    struct text text = {0};
    APPEND(&text, "\x55\x48\x89\xe5\x53"); /* push %rbp; mov %rsp,%rbp; push %rbx */
    append_branches(&text, 600);
    APPEND(&text, "\x41\x54"); /* push %r12 */
    append_branches(&text, 600);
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
