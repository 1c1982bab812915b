/*
 * A sample is written root first, a letter for each function, and all frames have one size. What
 * stands before a `|` is beyond the dump. A digit gives the frame before it its saved words.
 */
#include "session/donors.h"
#include "support/support.h"

#include <ctype.h>

struct observed {
    struct frames frames;
    uint32_t thread, position;
};

static const struct module module;
static const struct step_rule rule;
static struct site sites[128];
static struct donors donors;
static ARRAY(struct observed) samples;
static uint32_t thread;

static void forget(void)
{
    ARRAY_FOREACH(sample, &samples)
        array_free(&sample->frames);
    array_free(&samples);
    donors_free(&donors);
}

TestSuite(donors, .fini = forget);

/* Returns the sample's number. */
static size_t observe(const char *stack)
{
    struct observed sample = {.thread = thread};
    uint64_t cfa = 0x10000;
    for (const char *letter = stack; *letter; letter++)
        cfa -= isalpha(*letter) ? 64 : 0;
    const char *cut = strchr(stack, '|');
    for (const char *letter = strchr(stack, '\0'); letter != (cut ? cut + 1 : stack);) {
        uint32_t saved_words = isdigit(letter[-1]) ? (uint32_t) * --letter : 0;
        uint8_t function = (uint8_t) * --letter;
        sites[function] = (struct site){.key.module = &module, .function_start = function};
        cfa += 64;
        array_push(&sample.frames,
                   (struct frame){&sites[function], &rule, .cfa = cfa, .saved_words = saved_words});
    }
    sample.position =
        donors_observe(&donors, thread, sample.frames.items, sample.frames.count, !cut);
    array_push(&samples, sample);
    return samples.count - 1;
}

static void observe_in_turn(int times, const char *first, const char *second)
{
    for (int i = 0; i < times; i++) {
        observe(first);
        observe(second);
    }
}

/* The sample's frames after it has tried to borrow. */
static const char *stitched(size_t number)
{
    static char letters[16];
    struct observed *sample = &samples.items[number];
    size_t own = sample->frames.count;
    bool lent = donors_lend(&donors, sample->thread, sample->position, &sample->frames);
    size_t count = sample->frames.count;
    cr_assert_eq(lent, count > own);
    for (size_t i = 0; i < count; i++)
        letters[count - 1 - i] = (char)sample->frames.items[i].site->function_start;
    letters[count] = '\0';
    return letters;
}

#define assert_stitched(number, expected)                                                          \
    do {                                                                                           \
        const char *letters = stitched(number);                                                    \
        cr_assert_str_eq(letters, expected);                                                       \
    } while (0)

Test(donors, lend_from_the_past_and_from_the_future)
{
    size_t early = observe("ma|bc");
    observe("mab");
    size_t late = observe("ma|bd");
    assert_stitched(early, "mabc");
    assert_stitched(late, "mabd");
}

Test(donors, lend_through_samples_that_are_cut_themselves)
{
    observe("ma");
    observe("m|ab");
    size_t deepest = observe("mab|cd");
    observe("ma|bc");
    assert_stitched(deepest, "mabcd");
}

Test(donors, lend_nothing_unless_the_chain_reaches_the_outermost_frame)
{
    observe("m|ab");
    assert_stitched(observe("ma|bc"), "bc");
}

Test(donors, lend_only_to_the_same_function_at_the_same_address_in_the_same_thread)
{
    observe("maf");
    thread = 1;
    assert_stitched(observe("ma|f"), "f");
    thread = 0;
    assert_stitched(observe("ma|g"), "g");
    assert_stitched(observe("mab|f"), "f");
}

Test(donors, decline_between_twin_callers)
{
    size_t before = observe("mx|f");
    observe("mxf");
    size_t between = observe("mx|f");
    observe("myf");
    size_t after = observe("my|f");
    assert_stitched(before, "f");
    assert_stitched(between, "f");
    assert_stitched(after, "f");
}

Test(donors, decline_when_twins_swap_often_even_if_the_neighbours_agree)
{
    for (int i = 0; i < 100; i++) {
        observe_in_turn(2, "mxf", "mx|f");
        observe_in_turn(2, "myf", "my|f");
    }
    observe("mxf");
    size_t doubtful = observe("my|f");
    observe("mxf");
    assert_stitched(doubtful, "f");
}

Test(donors, a_frame_that_returned_is_lent_only_once_its_caller_has_proved_constant)
{
    observe("mxf");
    observe("mx");
    assert_stitched(observe("my|f"), "f");
    forget();
    observe_in_turn(20, "mxf", "mx");
    assert_stitched(observe("mx|f"), "mxf");
}

Test(donors, a_long_clean_record_outweighs_an_old_twin_but_not_a_sign_of_a_return)
{
    static const struct {
        const char *between, *next, *expected;
    } cases[] = {{"mx|f", "mxf1", "mxf"}, {"mx|f", "mxf2", "f"}, {"mx", "mxf1", "f"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        observe("myf1");
        observe_in_turn(500, "mxf1", "mx|f");
        observe("mxf1");
        observe(cases[i].between);
        size_t cut = observe("mx|f");
        observe(cases[i].next);
        assert_stitched(cut, cases[i].expected);
        forget();
    }
}

Test(donors, one_sighting_is_not_lent_for_ever)
{
    observe("mxf");
    size_t repaired = 0;
    for (int i = 0; i < 1000; i++)
        repaired += strcmp(stitched(observe("mx|f")), "mxf") == 0;
    cr_assert(repaired > 0 && repaired < 100, "%zu", repaired);
}

Test(donors, twins_chosen_at_random_give_hardly_a_false_frame)
{
    static const char *const stacks[] = {"mxf1", "myf1", "mx|fg", "my|fg"};
    uint64_t seed = 1;
    uint64_t choices[4000];
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        observe(stacks[choices[i] = next_random(&seed) % COUNT_OF(stacks)]);
    size_t false_chains = 0;
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (choices[i] >= 2)
            false_chains += strcmp(stitched(i), choices[i] == 2 ? "myfg" : "mxfg") == 0;
    cr_assert_leq(false_chains, COUNT_OF(choices) / 200, "%zu", false_chains);
}
