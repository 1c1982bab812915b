#include "profile/batch.h"

#include "base/numbers.h"
#include "unwind/donors.h"
#include "unwind/sample.h"

enum {
    CACHE_LINE = 64,
};

/* The walk waits on memory, and a stack is likely to be used as far up as the one before it. */
static void prefetch_stack(const struct sample_record *sample, uint64_t expected_use)
{
    size_t size = (size_t)MIN(sample->stack.size, expected_use + CACHE_LINE);
    for (size_t offset = 0; offset < MIN(size, 2048); offset += CACHE_LINE)
        __builtin_prefetch(sample->stack.data + offset);
}

void batch_unwind(struct batch *batch, struct site_cache *sites,
                  const struct session_options *options, struct walk_trace *trace)
{
    uint64_t last_use = 0;
    for (size_t i = 0; i < batch->pending.count; i++) {
        const struct pending_sample *pending = &batch->pending.items[i];
        struct unwound_sample *sample = &batch->samples.items[i];
        if (i + 1 < batch->pending.count)
            prefetch_stack(&pending[1].record, last_use);
        struct walk_input input = {
            .sample = &pending->record,
            .task = &pending->task,
            .arch = sample->arch,
            .time = sample->time,
            .stack_limit = options->stack_limit,
            .trace = trace,
        };
        sample->walk = unwind_sample(sites, &input, pending->event_has_chain, &batch->frames);
        if (options->stitch && sample->walk.window_start) {
            size_t count = sample->walk.frame_count - sample->walk.kernel_frames;
            note_saved_words(
                batch->frames.items + batch->frames.count - count, count,
                (struct region){pending->record.stack.data,
                                (size_t)(sample->walk.window_end - sample->walk.window_start),
                                sample->walk.window_start});
        }
        last_use = sample->walk.needed_end - sample->walk.window_start;
    }
    /* The frames have stopped moving. */
    array_reserve(&batch->frames, 1);
    const struct frame *frames = batch->frames.items;
    ARRAY_FOREACH(sample, &batch->samples) {
        sample->frames = frames;
        frames += sample->walk.frame_count;
    }
}

void batch_clear(struct batch *batch)
{
    ARRAY_FOREACH(pending, &batch->pending)
        task_release(&pending->task);
    batch->pending.count = 0;
    batch->samples.count = 0;
    batch->frames.count = 0;
}

void batch_free(struct batch *batch)
{
    batch_clear(batch);
    array_free(&batch->pending);
    array_free(&batch->samples);
    array_free(&batch->frames);
}
