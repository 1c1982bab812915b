#include "profile/tally.h"

#include "base/numbers.h"

static size_t histogram_bucket(uint64_t value)
{
    size_t bucket = value > 1 ? 64 - (size_t)__builtin_clzll(value - 1) : 0;
    return MIN(bucket, HISTOGRAM_BUCKETS - 1);
}

static void count_details(struct summary *summary, const struct unwound_sample *sample)
{
    const struct walk_result *walk = &sample->walk;
    size_t own_end = walk->frame_count - walk->borrowed_frames;
    for (size_t i = walk->kernel_frames; i + 1 < own_end && sample->frames[i].rule; i++)
        summary->methods[sample->frames[i].rule->method]++;
    if (walk->outcome != OUTCOME_KERNEL_ONLY)
        summary->depths[histogram_bucket(own_end - walk->kernel_frames)]++;
    if (walk->outcome == OUTCOME_COMPLETE)
        summary->stack_use[histogram_bucket(walk->needed_end - walk->window_start)]++;
}

static void count_frame(struct tally *tally, const struct frame *frame, uint64_t window_end)
{
    if (!frame->sp || frame->cfa <= frame->sp || frame->sp >= window_end)
        return;
    struct table_slot *slot = table_find_or_add(&tally->frame_use_indices, frame->site->id);
    if (!slot->number) {
        array_push(&tally->frame_use, (struct frame_use){.site = frame->site});
        slot->number = tally->frame_use.count;
    }
    struct frame_use *use = &tally->frame_use.items[slot->number - 1];
    use->largest = MAX(use->largest, frame->cfa - frame->sp);
    use->total_bytes += MIN(frame->cfa, window_end) - frame->sp;
    use->frames++;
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

void tally_add(struct tally *tally, const struct unwound_sample *sample)
{
    struct summary *summary = tally->summary;
    enum outcome outcome = sample->walk.outcome;
    summary->outcomes_of_all_events[outcome]++;
    tally->has_kernel_frames |= sample->walk.kernel_frames > 0;
    if (!sample->selected)
        return;
    if (summary->samples++ == 0 || sample->time < tally->first_time)
        tally->first_time = sample->time;
    tally->last_time = MAX(tally->last_time, sample->time);
    if (summary->outcomes[outcome]++ == 0)
        summary->examples[outcome] = sample->number;
    summary->weight = add_saturating(summary->weight, sample->period);
    summary->outcome_weights[outcome] =
        add_saturating(summary->outcome_weights[outcome], sample->period);
    tally->has_unused_dumps |= sample->stack_capacity && !sample->arch;

    depth_observe(&tally->depth, sample);
    if (tally->gathers_details)
        count_details(summary, sample);
    if (outcome == OUTCOME_STACK_LIMIT || outcome == OUTCOME_STITCHED)
        count_frames(tally, sample);
    if (outcome >= OUTCOME_MISSING_FILE && outcome <= OUTCOME_BAD_UNWIND_INFO) {
        const struct site *last = sample->frames[sample->walk.frame_count - 1].site;
        tally_module_cost(tally, last->key.module)->cut[outcome]++;
    }
}

void tally_free(struct tally *tally)
{
    depth_evidence_free(&tally->depth);
    array_free(&tally->frame_use);
    table_free(&tally->frame_use_indices);
    array_free(&tally->module_costs);
}
