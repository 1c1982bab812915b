#include "session/stitcher.h"

/* These bound the memory, at about 10 and 25 MB. */
enum {
    STRETCH_FRAMES = 200000,
    MOST_DONOR_RECORDS = 250000,
};

static bool may_be_stitched(const struct walk_result *walk)
{
    return walk->outcome == OUTCOME_STACK_LIMIT || walk->outcome == OUTCOME_STACK_UNREADABLE;
}

static void append_frames(struct frames *to, const struct frame *frames, size_t count)
{
    array_reserve(to, count);
    memcpy(to->items + to->count, frames, count * sizeof *frames);
    to->count += count;
}

static void stitch(struct stitcher *stitcher, struct held_sample *held)
{
    struct unwound_sample *sample = &held->sample;
    struct frames *frames = &stitcher->stitched;
    frames->count = 0;
    append_frames(frames, sample->frames, sample->walk.frame_count);
    if (!donors_lend(&stitcher->donors, sample->life, held->position, frames))
        return;
    sample->frames = frames->items;
    sample->walk.outcome = OUTCOME_STITCHED;
    sample->walk.borrowed_frames = (uint32_t)frames->count - sample->walk.frame_count;
    sample->walk.frame_count = (uint32_t)frames->count;
}

static bool release_held(struct stitcher *stitcher)
{
    bool goes_on = true;
    ARRAY_FOREACH(held, &stitcher->held) {
        held->sample.frames = stitcher->held_frames.items + held->first_frame;
        if (held->sample.fields.size)
            held->sample.fields.data = (uint8_t *)stitcher->held_fields.items + held->first_field;
        if (may_be_stitched(&held->sample.walk)) {
            stitch(stitcher, held);
            stitcher->next->take_unordered(stitcher->next, stitcher->worker, &held->sample);
        }
        if (stitcher->next->take)
            goes_on = goes_on && stitcher->next->take(stitcher->next, &held->sample, 1);
    }
    stitcher->held.count = 0;
    stitcher->held_frames.count = 0;
    stitcher->held_fields.count = 0;
    stitcher->stretch = 0;
    if (stitcher->donors.records > MOST_DONOR_RECORDS)
        donors_forget(&stitcher->donors);
    return goes_on;
}

static void take_sample(struct stitcher *stitcher, const struct unwound_sample *sample)
{
    const struct walk_result *walk = &sample->walk;
    uint32_t position = 0;
    if (walk->outcome == OUTCOME_COMPLETE || outcome_is_truncation(walk->outcome))
        position = donors_observe(
            &stitcher->donors, sample->life, sample->frames + walk->kernel_frames,
            walk->frame_count - walk->kernel_frames, walk->outcome == OUTCOME_COMPLETE);
    stitcher->stretch += walk->frame_count + sizeof(struct held_sample) / sizeof(struct frame);
    if (!stitcher->next->take && !may_be_stitched(walk))
        return;
    array_push(&stitcher->held, (struct held_sample){*sample, stitcher->held_frames.count,
                                                     stitcher->held_fields.count, position});
    if (sample->fields.size)
        text_append(&stitcher->held_fields, sample->fields.data, sample->fields.size);
    append_frames(&stitcher->held_frames, sample->frames, walk->frame_count);
}

static bool take_samples(struct sample_sink *sink, const struct unwound_sample *samples,
                         size_t count)
{
    struct stitcher *stitcher = (struct stitcher *)sink;
    for (size_t i = 0; i < count; i++) {
        take_sample(stitcher, &samples[i]);
        if (stitcher->stretch >= STRETCH_FRAMES && !release_held(stitcher))
            return false;
    }
    return true;
}

static void pass_on_whole_stack(struct sample_sink *sink, size_t worker,
                                const struct unwound_sample *sample)
{
    struct sample_sink *next = ((struct stitcher *)sink)->next;
    if (!may_be_stitched(&sample->walk))
        next->take_unordered(next, worker, sample);
}

struct stitcher stitcher_make(struct sample_sink *next, size_t worker)
{
    return (struct stitcher){.sink = {.take_unordered = pass_on_whole_stack, .take = take_samples},
                             .next = next,
                             .worker = worker};
}

void stitcher_finish(struct stitcher *stitcher)
{
    release_held(stitcher);
    donors_free(&stitcher->donors);
    array_free(&stitcher->held);
    array_free(&stitcher->held_frames);
    array_free(&stitcher->held_fields);
    array_free(&stitcher->stitched);
}
