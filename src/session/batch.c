#include "session/batch.h"

#include "base/numbers.h"
#include "session/donors.h"
#include "unwind/sample.h"

enum {
    RECENT_SPACES = 8,
    PREFETCH_DISTANCE = 2, /* samples */
};

/* Retains each space once: writing its reference count evicts a cache line that workers read. */
void batch_keep_space(struct batch *batch, struct address_space *space)
{
    for (size_t age = 1; age <= MIN(batch->spaces.count, RECENT_SPACES); age++)
        if (batch->spaces.items[batch->spaces.count - age] == space)
            return;
    array_push(&batch->spaces, address_space_retain(space));
}

static void drop_kernel_frames(struct walk_result *walk, struct frames *frames)
{
    struct frame *leaf = frames->items + frames->count - walk->frame_count;
    walk->frame_count -= walk->kernel_frames;
    memmove(leaf, leaf + walk->kernel_frames, walk->frame_count * sizeof *leaf);
    frames->count -= walk->kernel_frames;
    walk->kernel_frames = 0;
}

static struct site *site_of_label(struct unwinder *unwinder, const struct module *label)
{
    return site_at(&unwinder->sites, (struct site_key){.module = label});
}

/* Labels count among the kernel's frames, which nothing tries to unwind, stitch or blame. */
static void add_leaf(struct site *leaf, struct walk_result *walk, struct frames *frames)
{
    array_reserve(frames, 1);
    struct frame *first = frames->items + frames->count++ - walk->frame_count;
    memmove(first + 1, first, walk->frame_count * sizeof *first);
    *first = (struct frame){.site = leaf};
    walk->frame_count++;
    walk->kernel_frames++;
}

static struct walk_result walk_sample(struct unwinder *unwinder,
                                      const struct pending_sample *pending, struct frames *frames)
{
    struct walk_input input = {
        .sample = &pending->record,
        .task = &pending->task,
        .arch = pending->arch,
        .time = pending->time,
        .stack_limit = unwinder->options->stack_limit,
        .trace = unwinder->trace,
    };
    struct walk_result walk =
        unwind_sample(&unwinder->sites, &input, pending->event.has_chain, frames);
    if (unwinder->options->drops_kernel_frames)
        drop_kernel_frames(&walk, frames);
    if (unwinder->options->stitch && walk.window_start) {
        size_t count = walk.frame_count - walk.kernel_frames;
        struct region window = {pending->record.stack.data,
                                (size_t)(walk.window_end - walk.window_start), walk.window_start};
        note_saved_words(frames->items + frames->count - count, count, window);
    }
    return walk;
}

static struct unwound_sample unwind_one(struct unwinder *unwinder,
                                        const struct pending_sample *pending, struct frames *frames)
{
    const struct sample_record *record = &pending->record;
    struct site *heading = pending->heading ? site_of_label(unwinder, pending->heading) : NULL;
    struct walk_result walk = {.outcome = OUTCOME_KERNEL_ONLY};
    if (pending->is_unsampled)
        add_leaf(heading, &walk, frames);
    else
        walk = walk_sample(unwinder, pending, frames);
    if (pending->leaf)
        add_leaf(site_of_label(unwinder, pending->leaf), &walk, frames);
    return (struct unwound_sample){
        .number = record->number,
        .time = pending->time + pending->delay,
        .period = record->period,
        .pid = record->pid,
        .tid = record->tid,
        .cpu = record->cpu,
        .event = pending->event,
        .fields = record->fields,
        .selected = pending->selected,
        .is_unsampled = pending->is_unsampled,
        .heading = pending->is_unsampled ? NULL : heading,
        .stack_capacity = record->stack_capacity,
        .comm = pending->task.comm,
        .life = pending->task.life,
        .stack = pending->task.stack,
        .arch = pending->arch,
        .walk = walk,
        .frames = frames->items + frames->count - walk.frame_count,
    };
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
        struct unwound_sample sample =
            unwind_one(unwinder, &batch->pending.items[i], &batch->frames);
        note_stack_shape(&unwinder->shapes[sample.life % RECENT_THREADS], sample.frames,
                         sample.walk.frame_count);
        sink->take_unordered(sink, unwinder->worker, &sample);
        /* A whole batch's frames would push the tables out of the CPU's cache. */
        if (sink->take)
            array_push(&batch->samples, sample);
        else
            batch->frames.count = 0;
    }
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
    ARRAY_FOREACH(copy, &batch->copies)
        free(*copy);
    batch->copies.count = 0;
    batch->spaces.count = 0;
    batch->pending.count = 0;
    batch->samples.count = 0;
    batch->frames.count = 0;
}

void batch_free(struct batch *batch)
{
    batch_clear(batch);
    array_free(&batch->copies);
    array_free(&batch->spaces);
    array_free(&batch->pending);
    array_free(&batch->samples);
    array_free(&batch->frames);
}
