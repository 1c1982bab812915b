#include "stats/depth.h"

#include "base/numbers.h"

enum {
    SIZE_STEP = 1024,
    SAMPLE_OVERHEAD = 300, /* a typical record, less its dump */
    /* With no mapping to tell, a base further away than this belongs to another stack. */
    LARGEST_UNMAPPED_STACK = 16 * 1024 * 1024,
};

static size_t grains_of(uint64_t bytes)
{
    return (size_t)MIN(bytes / DEPTH_GRAIN + (bytes % DEPTH_GRAIN != 0), DEPTH_GRAINS - 1);
}

static struct observed_stack *stack_of(struct depth_evidence *evidence, uint32_t life,
                                       uint64_t mapping_end, bool is_main_thread)
{
    uint64_t key = mapping_end + life;
    TABLE_FOREACH_MATCH(slot, &evidence->stack_indices, key) {
        struct observed_stack *stack = &evidence->stacks.items[slot->number - 1];
        if (stack->life == life)
            return stack;
    }
    array_push(&evidence->stacks,
               (struct observed_stack){life, is_main_thread, .mapping_end = mapping_end,
                                       .lowest_base = UINT64_MAX});
    table_add(&evidence->stack_indices, key)->number = evidence->stacks.count;
    return array_last(&evidence->stacks);
}

/*
 * A call touches the page of its return address, but the pages inside a large frame may be
 * untouched.
 */
static bool skips_a_page(const struct walk_result *walk)
{
    return (walk->needed_end - 1) / SMALLEST_PAGE > (walk->window_end - 1) / SMALLEST_PAGE + 1;
}

void depth_observe(struct depth_evidence *evidence, const struct unwound_sample *sample)
{
    const struct walk_result *walk = &sample->walk;
    if (!sample->arch || !sample->stack_capacity)
        return;
    evidence->dumps++;
    evidence->dump_bytes += sample->stack_capacity;
    evidence->largest_dump = MAX(evidence->largest_dump, sample->stack_capacity);
    if (walk->outcome != OUTCOME_COMPLETE && walk->outcome != OUTCOME_STACK_LIMIT &&
        walk->outcome != OUTCOME_STITCHED)
        return;

    struct observed_stack *stack =
        stack_of(evidence, sample->life, sample->stack.end, sample->pid == sample->tid);
    stack->highest_needed = MAX(stack->highest_needed, walk->needed_end);
    if (walk->outcome != OUTCOME_COMPLETE) {
        uint64_t sp = walk->window_start / DEPTH_GRAIN * DEPTH_GRAIN;
        table_find_or_add(&stack->cuts, sp + (skips_a_page(walk) ? CUT_IS_DOUBTFUL : 0))->number++;
        return;
    }
    evidence->complete_needs[grains_of(walk->needed_end - walk->window_start)]++;
    /* A sample in the outermost frame itself reads nothing, and shows no base. */
    if (walk->needed_end > walk->window_start) {
        stack->base = MAX(stack->base, walk->needed_end);
        stack->lowest_base = MIN(stack->lowest_base, walk->needed_end);
    }
}

void depth_merge(struct depth_evidence *total, const struct depth_evidence *part)
{
    total->dumps += part->dumps;
    total->dump_bytes += part->dump_bytes;
    total->largest_dump = MAX(total->largest_dump, part->largest_dump);
    add_each(total->complete_needs, part->complete_needs, DEPTH_GRAINS);
    ARRAY_FOREACH(seen, &part->stacks) {
        struct observed_stack *stack =
            stack_of(total, seen->life, seen->mapping_end, seen->is_main_thread);
        stack->base = MAX(stack->base, seen->base);
        stack->lowest_base = MIN(stack->lowest_base, seen->lowest_base);
        stack->highest_needed = MAX(stack->highest_needed, seen->highest_needed);
        TABLE_FOREACH(cut, &seen->cuts)
            table_find_or_add(&stack->cuts, cut->key)->number += cut->number;
    }
}

/* The mean distance from a base to its mapping's end: the environment, or thread-local storage. */
static uint64_t mean_headroom(const struct depth_evidence *evidence, bool of_main_threads)
{
    uint64_t sum = 0;
    uint64_t count = 0;
    ARRAY_FOREACH(stack, &evidence->stacks) {
        uint64_t headroom = stack->mapping_end - stack->base;
        if (stack->is_main_thread == of_main_threads && stack->base && headroom < LARGEST_DUMP) {
            sum += headroom;
            count++;
        }
    }
    return count ? sum / count : 0;
}

/* Adds the cut stacks' needs. Returns how many of them are only lower bounds. */
static uint64_t add_cut_needs(const struct depth_evidence *evidence, uint32_t dump_size,
                              uint64_t needs[DEPTH_GRAINS], uint64_t doubtful[DEPTH_GRAINS])
{
    uint64_t headroom[] = {mean_headroom(evidence, false), mean_headroom(evidence, true)};
    uint64_t unsure = 0;
    ARRAY_FOREACH(stack, &evidence->stacks) {
        TABLE_FOREACH(cut, &stack->cuts) {
            uint64_t sp = cut->key & ~(uint64_t)CUT_IS_DOUBTFUL;
            uint64_t base = stack->highest_needed;
            bool is_near = base - sp < LARGEST_UNMAPPED_STACK;
            if (stack->base && stack->base - stack->lowest_base > LARGEST_DUMP) {
                base = sp;
                unsure += cut->number;
            } else if (stack->mapping_end && !stack->base) {
                base = MAX(base, stack->mapping_end - headroom[stack->is_main_thread]);
            } else if (!stack->mapping_end && (!stack->base || !is_near)) {
                base = is_near ? base : sp;
                unsure += cut->number;
            }
            size_t grains = grains_of(MAX(base - sp, (uint64_t)dump_size + DEPTH_GRAIN));
            needs[grains] += cut->number;
            doubtful[grains] += cut->key & CUT_IS_DOUBTFUL ? cut->number : 0;
        }
    }
    return unsure;
}

static uint64_t count_stitchable(const struct depth_evidence *evidence)
{
    uint64_t count = 0;
    ARRAY_FOREACH(stack, &evidence->stacks)
        if (stack->base)
            TABLE_FOREACH(cut, &stack->cuts)
                count += cut->number;
    return count;
}

struct curve {
    uint64_t held[DEPTH_GRAINS];     /* samples that need at most so many grains */
    uint64_t doubtful[DEPTH_GRAINS]; /* those among them that an untouched page may cut */
    uint64_t unwindable;
    double bytes_on_disk; /* for each byte of record: below 1 if compressed */
    uint64_t other_bytes, dumps;
};

static uint64_t held_by(const struct curve *curve, uint32_t size)
{
    return curve->held[grains_of(size)];
}

static struct forecast_point point_at(const struct curve *curve, uint32_t size)
{
    double record_bytes = (double)curve->other_bytes + (double)curve->dumps * size;
    uint64_t held = held_by(curve, size);
    return (struct forecast_point){
        .stack_size = size,
        .complete_percent = percent_rounded_down(held, curve->unwindable),
        .least_percent =
            percent_rounded_down(held - curve->doubtful[grains_of(size)], curve->unwindable),
        .file_size = (uint64_t)(record_bytes * curve->bytes_on_disk),
    };
}

/* The smallest size that leaves out at most `share` of all samples among those that can be held. */
static uint32_t size_missing(const struct curve *curve, double share)
{
    uint64_t allowed = (uint64_t)(share * (double)curve->unwindable);
    uint32_t size = DEPTH_GRAIN;
    while (held_by(curve, size) + allowed < held_by(curve, LARGEST_DUMP))
        size += DEPTH_GRAIN;
    return size;
}

/* Nearly every stack, with a margin for the next run; but a rare deep one must not set the size. */
static uint32_t recommend(const struct curve *curve, uint32_t at_least)
{
    uint32_t size = MIN(size_missing(curve, 0.001) * 9 / 8, size_missing(curve, 0.008) * 3 / 2);
    size = MAX(size, at_least);
    return MIN((size + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP, LARGEST_DUMP);
}

struct forecast depth_forecast(const struct depth_evidence *evidence, uint64_t unwindable,
                               uint64_t file_size, uint32_t stack_limit)
{
    struct forecast forecast = {.recorded_size = MIN(evidence->largest_dump, stack_limit)};
    if (!evidence->dumps)
        return forecast;
    uint64_t record_bytes =
        MAX(file_size, evidence->dump_bytes + SAMPLE_OVERHEAD * evidence->dumps);
    struct curve curve = {
        .unwindable = unwindable,
        .bytes_on_disk = (double)file_size / (double)record_bytes,
        .other_bytes = record_bytes - evidence->dump_bytes,
        .dumps = evidence->dumps,
    };
    memcpy(curve.held, evidence->complete_needs, sizeof curve.held);
    uint64_t unsure = add_cut_needs(evidence, forecast.recorded_size, curve.held, curve.doubtful);
    forecast.too_deep = curve.held[DEPTH_GRAINS - 1];
    forecast.stitchable = count_stitchable(evidence);
    for (size_t i = 1; i < DEPTH_GRAINS; i++) {
        curve.held[i] += curve.held[i - 1];
        curve.doubtful[i] += curve.doubtful[i - 1];
    }

    for (unsigned i = 0; i < FORECAST_SIZES; i++)
        forecast.points[i] = point_at(&curve, MIN(4096U << i, LARGEST_DUMP));
    forecast.is_lower_bound = percent(unsure, unwindable) > 0.5;
    uint32_t size = recommend(&curve, forecast.is_lower_bound ? 2 * forecast.recorded_size : 0);
    /* With nothing to go by, as when the files are missing, no change is called for. */
    if (percent(held_by(&curve, LARGEST_DUMP), unwindable) < 95)
        size = MAX(size, forecast.recorded_size);
    forecast.recommended = point_at(&curve, size);
    if (size > forecast.recorded_size)
        forecast.samples_won = held_by(&curve, size) - held_by(&curve, forecast.recorded_size);
    return forecast;
}

void depth_evidence_free(struct depth_evidence *evidence)
{
    ARRAY_FOREACH(stack, &evidence->stacks)
        table_free(&stack->cuts);
    array_free(&evidence->stacks);
    table_free(&evidence->stack_indices);
}
