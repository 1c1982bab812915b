#include "session/batch.h"

#include "base/numbers.h"
#include "session/donors.h"

enum {
    RECENT_SPACES = 8,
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
    frames->count = walk->frame_count -= walk->kernel_frames;
    if (frames->count)
        memmove(frames->items, frames->items + walk->kernel_frames,
                frames->count * sizeof *frames->items);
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
    memmove(frames->items + 1, frames->items, frames->count++ * sizeof *frames->items);
    frames->items[0] = (struct frame){.site = leaf};
    walk->frame_count++;
    walk->kernel_frames++;
}

static void set_input(const struct unwinder *unwinder, const struct pending_sample *pending,
                      struct unwinding *unwinding)
{
    static const struct sample_record nothing = {0};
    unwinding->event_has_chain = pending->event.has_chain;
    unwinding->input = (struct walk_input){
        .sample = pending->is_unsampled ? &nothing : &pending->record,
        .task = &pending->task,
        .arch = pending->arch,
        .time = pending->time,
        .stack_limit = unwinder->options->stack_limit,
        .trace = unwinder->trace,
    };
}

static struct unwound_sample finish_sample(struct unwinder *unwinder,
                                           const struct pending_sample *pending,
                                           struct unwinding *unwinding)
{
    const struct sample_record *record = &pending->record;
    struct walk_result *walk = &unwinding->result;
    struct frames *frames = &unwinding->frames;
    if (unwinder->options->drops_kernel_frames)
        drop_kernel_frames(walk, frames);
    if (unwinder->options->stitch && walk->window_start) {
        struct region window = {record->stack.data, (size_t)(walk->window_end - walk->window_start),
                                walk->window_start};
        note_saved_words(frames->items + walk->kernel_frames, frames->count - walk->kernel_frames,
                         window);
    }
    struct site *heading = pending->heading ? site_of_label(unwinder, pending->heading) : NULL;
    if (pending->is_unsampled) {
        walk->outcome = OUTCOME_KERNEL_ONLY;
        add_leaf(heading, walk, frames);
    }
    if (pending->leaf)
        add_leaf(site_of_label(unwinder, pending->leaf), walk, frames);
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
        .walk = *walk,
        .frames = frames->items,
    };
}

static void keep_sample(struct batch *batch, const struct unwound_sample *sample)
{
    array_push(&batch->samples, *sample);
    array_reserve(&batch->frames, sample->walk.frame_count);
    for (size_t i = 0; i < sample->walk.frame_count; i++)
        batch->frames.items[batch->frames.count++] = sample->frames[i];
}

void batch_unwind(struct batch *batch, struct unwinder *unwinder, struct sample_sink *sink)
{
    for (size_t first = 0; first < batch->pending.count; first += LOCKSTEP_WALKS) {
        const struct pending_sample *pending = &batch->pending.items[first];
        size_t count = MIN(batch->pending.count - first, (size_t)LOCKSTEP_WALKS);
        for (size_t i = 0; i < count; i++)
            set_input(unwinder, &pending[i], &unwinder->group[i]);
        unwind_samples(&unwinder->sites, unwinder->group, count);
        for (size_t i = 0; i < count; i++) {
            struct unwound_sample sample =
                finish_sample(unwinder, &pending[i], &unwinder->group[i]);
            sink->take_unordered(sink, unwinder->worker, &sample);
            if (sink->take)
                keep_sample(batch, &sample);
        }
    }
    /* The frames have stopped moving. */
    const struct frame *frames = batch->frames.items;
    ARRAY_FOREACH(sample, &batch->samples) {
        sample->frames = frames;
        frames += sample->walk.frame_count;
    }
}

void unwinder_free(struct unwinder *unwinder)
{
    for (size_t i = 0; i < LOCKSTEP_WALKS; i++)
        array_free(&unwinder->group[i].frames);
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
