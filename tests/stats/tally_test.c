/* Workers tally whichever samples fall to them, so the share must not show in the result. */
#include "stats/tally.h"
#include "support/support.h"

#include "base/numbers.h"

enum {
    SAMPLES = 3000,
    PARTS = 3,
    THREADS = 5,
    SITES = 7,
    DUMP = 8192,
    BASE = 0x7000000,
};

static const struct arch arch;
static const struct module module = {.id = 2};
static struct site sites[SITES];

static struct unwound_sample random_sample(uint64_t *seed, uint64_t number, struct frame *frame)
{
    uint64_t depth = 64 + next_random(seed) % (3 * (uint64_t)DUMP);
    uint64_t sp = BASE - depth;
    enum outcome outcome = depth <= DUMP ? OUTCOME_COMPLETE : OUTCOME_STACK_LIMIT;
    *frame = (struct frame){.site = &sites[next_random(seed) % SITES], .sp = sp, .cfa = BASE};
    return (struct unwound_sample){
        .number = number,
        .time = 1000 + number,
        .period = 1 + next_random(seed) % 100,
        .selected = number % 10 != 0,
        .stack_capacity = DUMP,
        .life = (uint32_t)(next_random(seed) % THREADS),
        .arch = &arch,
        .walk = {number % 7 == 0 ? OUTCOME_NO_UNWIND_INFO : outcome, .frame_count = 1,
                 .window_start = sp, .window_end = sp + DUMP,
                 .needed_end = sp + MIN(depth, DUMP + 8)},
        .frames = frame,
    };
}

static struct frame_use use_of(const struct tally *tally, const struct site *site)
{
    const struct table_slot *slot = table_find(&tally->frame_use_indices, site->id);
    cr_assert(slot);
    return tally->frame_use.items[slot->number - 1];
}

static void assert_same_forecast(const struct tally *a, const struct tally *b)
{
    struct forecast one = depth_forecast(&a->depth, SAMPLES, 30000000, UINT32_MAX);
    struct forecast other = depth_forecast(&b->depth, SAMPLES, 30000000, UINT32_MAX);
    cr_assert_gt(one.samples_won, 0);
    cr_assert_eq(one.samples_won, other.samples_won);
    cr_assert_eq(one.stitchable, other.stitchable);
    cr_assert_eq(one.recommended.stack_size, other.recommended.stack_size);
    cr_assert_eq(one.recommended.file_size, other.recommended.file_size);
    for (size_t i = 0; i < FORECAST_SIZES; i++)
        cr_assert_float_eq(one.points[i].complete_percent, other.points[i].complete_percent, 1e-9);
}

Test(tally, merged_parts_equal_the_whole)
{
    for (uint32_t id = 0; id < SITES; id++)
        sites[id] = (struct site){.key.module = &module, .id = id};
    struct tally whole = {.gathers_details = true};
    struct tally parts[PARTS + 1] = {whole, whole, whole, whole}; /* the last stays empty */
    uint64_t seed = 1;
    for (uint64_t number = 0; number < SAMPLES; number++) {
        struct frame frame;
        struct unwound_sample sample = random_sample(&seed, number, &frame);
        tally_add(&whole, &sample);
        tally_add(&parts[PARTS - 1 - number / 100 % PARTS], &sample);
    }
    struct tally *merged = parts;
    for (size_t i = 1; i < COUNT_OF(parts); i++)
        tally_merge(merged, &parts[i]);

    cr_assert_eq(merged->counts.samples, SAMPLES - SAMPLES / 10);
    cr_assert_eq(merged->counts.examples[OUTCOME_NO_UNWIND_INFO], 7);
    cr_assert(merged->first_time == 1001 && merged->last_time == 1000 + SAMPLES - 1);
    cr_assert_arr_eq(&merged->counts, &whole.counts, sizeof whole.counts);
    cr_assert_eq(tally_module_cost(merged, &module)->cut[OUTCOME_NO_UNWIND_INFO],
                 whole.counts.outcomes[OUTCOME_NO_UNWIND_INFO]);
    for (const struct site *site = sites; site < sites + SITES; site++) {
        struct frame_use one = use_of(merged, site);
        struct frame_use other = use_of(&whole, site);
        cr_assert_arr_eq(&one, &other, sizeof one);
    }
    assert_same_forecast(merged, &whole);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        tally_free(&parts[i]);
    tally_free(&whole);
}
