#include "stats/tally.h"

#include "base/numbers.h"

static size_t histogram_bucket(uint64_t value)
{
    size_t bucket = value > 1 ? 64 - (size_t)__builtin_clzll(value - 1) : 0;
    return MIN(bucket, HISTOGRAM_BUCKETS - 1);
}

static void count_details(struct sample_counts *counts, const struct unwound_sample *sample)
{
    const struct walk_result *walk = &sample->walk;
    size_t own_end = walk->frame_count - walk->borrowed_frames;
    for (size_t i = walk->kernel_frames; i + 1 < own_end && sample->frames[i].rule; i++)
        counts->methods[sample->frames[i].rule->method]++;
    if (walk->outcome != OUTCOME_KERNEL_ONLY)
        counts->depths[histogram_bucket(own_end - walk->kernel_frames)]++;
    if (walk->outcome == OUTCOME_COMPLETE && walk->window_start)
        counts->stack_use[histogram_bucket(walk->needed_end - walk->window_start)]++;
}

static void add_frame_use(struct tally *tally, struct frame_use added)
{
    struct table_slot *slot = table_find_or_add(&tally->frame_use_indices, added.site->id);
    if (!slot->number) {
        array_push(&tally->frame_use, (struct frame_use){.site = added.site});
        slot->number = tally->frame_use.count;
    }
    struct frame_use *use = &tally->frame_use.items[slot->number - 1];
    use->largest = MAX(use->largest, added.largest);
    use->total_bytes += added.total_bytes;
    use->frames += added.frames;
}

static void count_frame(struct tally *tally, const struct frame *frame, uint64_t window_end)
{
    if (frame->sp && frame->cfa > frame->sp && frame->sp < window_end)
        add_frame_use(tally, (struct frame_use){
                                 .site = frame->site,
                                 .largest = frame->cfa - frame->sp,
                                 .total_bytes = MIN(frame->cfa, window_end) - frame->sp,
                                 .frames = 1,
                             });
}

/* Without details, only the frame that crosses the window's end: it may be too large for any. */
static void count_frames(struct tally *tally, const struct unwound_sample *sample)
{
    const struct walk_result *walk = &sample->walk;
    size_t own_end = walk->frame_count - walk->borrowed_frames;
    for (size_t i = tally->gathers_details ? walk->kernel_frames : own_end - 1; i < own_end; i++)
        count_frame(tally, &sample->frames[i], walk->window_end);
}

struct module_cost *tally_module_cost(struct tally *tally, const struct module *module)
{
    if (module->id >= tally->module_costs.count)
        array_resize(&tally->module_costs, (size_t)module->id + 1);
    struct module_cost *cost = &tally->module_costs.items[module->id];
    cost->module = module;
    return cost;
}

static void add_samples(struct tally *tally, uint64_t samples, uint64_t first_time,
                        uint64_t last_time)
{
    if (tally->counts.samples == 0 || first_time < tally->first_time)
        tally->first_time = first_time;
    tally->last_time = MAX(tally->last_time, last_time);
    tally->counts.samples += samples;
}

static void add_outcome(struct sample_counts *counts, enum outcome outcome, uint64_t samples,
                        uint64_t weight, uint64_t example)
{
    if (counts->outcomes[outcome] == 0 || example < counts->examples[outcome])
        counts->examples[outcome] = example;
    counts->outcomes[outcome] += samples;
    counts->weight = add_saturating(counts->weight, weight);
    counts->outcome_weights[outcome] = add_saturating(counts->outcome_weights[outcome], weight);
}

void tally_add(struct tally *tally, const struct unwound_sample *sample)
{
    struct sample_counts *counts = &tally->counts;
    enum outcome outcome = sample->walk.outcome;
    if (sample->is_unsampled) {
        counts->unsampled_weight = add_saturating(counts->unsampled_weight, sample->period);
        return;
    }
    counts->outcomes_of_all_events[outcome]++;
    tally->has_kernel_frames |= sample->walk.kernel_frames > 0;
    if (!sample->selected)
        return;
    add_samples(tally, 1, sample->time, sample->time);
    add_outcome(counts, outcome, 1, sample->period, sample->number);
    tally->has_unused_dumps |= sample->stack_capacity && !sample->arch;

    depth_observe(&tally->depth, sample);
    if (tally->gathers_details)
        count_details(counts, sample);
    if (outcome == OUTCOME_STACK_LIMIT || outcome == OUTCOME_STITCHED)
        count_frames(tally, sample);
    if (outcome >= OUTCOME_MISSING_FILE && outcome <= OUTCOME_BAD_UNWIND_INFO) {
        const struct site *last = sample->frames[sample->walk.frame_count - 1].site;
        struct module_cost *cost = tally_module_cost(tally, last->key.module);
        cost->cut[outcome]++;
        cost->pid = MAX(cost->pid, sample->pid);
    }
}

static void merge_counts(struct sample_counts *total, const struct sample_counts *part)
{
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        if (part->outcomes[outcome])
            add_outcome(total, outcome, part->outcomes[outcome], part->outcome_weights[outcome],
                        part->examples[outcome]);
    add_each(total->outcomes_of_all_events, part->outcomes_of_all_events, OUTCOME_COUNT);
    total->unsampled_weight = add_saturating(total->unsampled_weight, part->unsampled_weight);
    add_each(total->methods, part->methods, METHOD_COUNT);
    add_each(total->depths, part->depths, HISTOGRAM_BUCKETS);
    add_each(total->stack_use, part->stack_use, HISTOGRAM_BUCKETS);
}

void tally_merge(struct tally *total, const struct tally *part)
{
    if (part->counts.samples)
        add_samples(total, part->counts.samples, part->first_time, part->last_time);
    merge_counts(&total->counts, &part->counts);
    total->has_unused_dumps |= part->has_unused_dumps;
    total->has_kernel_frames |= part->has_kernel_frames;
    depth_merge(&total->depth, &part->depth);
    ARRAY_FOREACH(use, &part->frame_use)
        add_frame_use(total, *use);
    ARRAY_FOREACH(cost, &part->module_costs) {
        if (!cost->module)
            continue;
        struct module_cost *sum = tally_module_cost(total, cost->module);
        add_each(sum->cut, cost->cut, OUTCOME_COUNT);
        sum->pid = MAX(sum->pid, cost->pid);
        sum->samples += cost->samples;
        sum->unnamed_samples += cost->unnamed_samples;
        sum->ambiguous_samples += cost->ambiguous_samples;
    }
}

void tally_free(struct tally *tally)
{
    depth_evidence_free(&tally->depth);
    array_free(&tally->frame_use);
    table_free(&tally->frame_use_indices);
    array_free(&tally->module_costs);
}
