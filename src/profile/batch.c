#include "profile/batch.h"

#include "base/numbers.h"
#include "unwind/donors.h"
#include "unwind/sample.h"

enum {
    RECENT_SPACES = 8,
    PREFETCH_DISTANCE = 2, /* samples */
};

/* Seldom writing the count leaves the space's root in the caches of the workers that search it. */
void batch_keep_space(struct batch *batch, struct address_space *space)
{
    for (size_t age = 1; age <= MIN(batch->spaces.count, RECENT_SPACES); age++)
        if (batch->spaces.items[batch->spaces.count - age] == space)
            return;
    array_push(&batch->spaces, address_space_retain(space));
}

static void unwind_one(struct batch *batch, size_t index, struct unwinder *unwinder)
{
    const struct pending_sample *pending = &batch->pending.items[index];
    struct unwound_sample *sample = &batch->samples.items[index];
    struct walk_input input = {
        .sample = &pending->record,
        .task = &pending->task,
        .arch = sample->arch,
        .time = sample->time,
        .stack_limit = unwinder->options->stack_limit,
        .trace = unwinder->trace,
    };
    const struct walk_result *walk = &sample->walk;
    sample->walk =
        unwind_sample(&unwinder->sites, &input, pending->event_has_chain, &batch->frames);
    if (unwinder->options->stitch && walk->window_start) {
        size_t count = walk->frame_count - walk->kernel_frames;
        struct region window = {pending->record.stack.data,
                                (size_t)(walk->window_end - walk->window_start),
                                walk->window_start};
        note_saved_words(batch->frames.items + batch->frames.count - count, count, window);
    }
}

void batch_unwind(struct batch *batch, struct unwinder *unwinder, struct sample_sink *sink)
{
    array_reserve(&batch->frames, 1);
    for (size_t i = 0; i < batch->pending.count; i++) {
        if (i + PREFETCH_DISTANCE < batch->pending.count) {
            const struct pending_sample *coming = &batch->pending.items[i + PREFETCH_DISTANCE];
            prefetch_stack(
                (struct region){coming->record.stack.data, coming->record.stack.size, coming->sp},
                &unwinder->shapes[coming->task.life % RECENT_THREADS]);
        }
        size_t first = batch->frames.count;
        unwind_one(batch, i, unwinder);
        struct unwound_sample *sample = &batch->samples.items[i];
        sample->frames = batch->frames.items + first;
        note_stack_shape(&unwinder->shapes[sample->life % RECENT_THREADS], sample->frames,
                         sample->walk.frame_count);
        sink->take_unordered(sink, unwinder->worker, sample);
        /* A whole batch's frames would push the tables out of the CPU's cache. */
        if (!sink->take)
            batch->frames.count = 0;
    }
    if (!sink->take)
        return;
    /* The frames have stopped moving. */
    const struct frame *frames = batch->frames.items;
    ARRAY_FOREACH(sample, &batch->samples) {
        sample->frames = frames;
        frames += sample->walk.frame_count;
    }
}

void batch_clear(struct batch *batch)
{
    ARRAY_FOREACH(space, &batch->spaces)
        address_space_release(*space);
    batch->spaces.count = 0;
    batch->pending.count = 0;
    batch->samples.count = 0;
    batch->frames.count = 0;
}

void batch_free(struct batch *batch)
{
    batch_clear(batch);
    array_free(&batch->spaces);
    array_free(&batch->pending);
    array_free(&batch->samples);
    array_free(&batch->frames);
}
