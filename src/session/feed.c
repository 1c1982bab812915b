#include "session/feed.h"

#include "base/numbers.h"
#include "unwind/registers.h"

/* A batch is worth a change of thread, and small enough to stay in the CPU's cache. */
enum {
    FIRST_BATCH_SAMPLES = 16, /* small, so that a short recording is shared out too */
    BATCH_SAMPLES = 256,
    BATCH_STACK_BYTES = 2 * 1024 * 1024,
};

static const struct arch *arch_of(const struct recording_info *info,
                                  const struct sample_record *sample)
{
    if (sample->abi == SAMPLE_ABI_NONE)
        return NULL;
    return arch_of_task(info->elf_machine, sample->abi == SAMPLE_ABI_32);
}

static const char *sampled_file(const struct sample_record *sample, const struct task *task)
{
    bool in_kernel = sample->mode == SAMPLE_MODE_KERNEL;
    const struct mapping *mapping =
        address_space_find(in_kernel ? task->kernel_code : task->code, sample->ip);
    return mapping ? mapping->module->path : in_kernel ? task->kernel->path : "[unknown]";
}

static bool passes_filter(struct feed *feed, const struct record *record, const struct task *task)
{
    const struct sample_record *sample = &record->sample;
    const struct filter *filter = &feed->options->filter;
    return filter_keeps_thread(filter, lineage_head(&feed->lineage, filter, sample->pid),
                               sample->tid, task->comm) &&
           filter_keeps_cpu(filter, sample->cpu) &&
           filter_keeps_time(filter, recording_info(feed->recording), feed->start, record->time) &&
           (!filter->files.count || filter_keeps_file(filter, sampled_file(sample, task)));
}

static bool is_wanted(struct feed *feed, const struct record *record, bool selected,
                      const struct task *task)
{
    const struct sample_record *sample = &record->sample;
    const struct filter *filter = &feed->options->filter;
    if (feed->only_sample) {
        feed->ended = sample->number == *feed->only_sample;
        return feed->ended;
    }
    if (!feed->start)
        feed->start = record->time;
    if (selected && sample->cpu < 0 && (filter->cpus.count || feed->options->keeps_cpus)) {
        feed->lacks_cpus = feed->ended = true;
        return false;
    }
    return (selected || feed->options->unwinds_all_events) &&
           (!filter_drops_samples(filter) || passes_filter(feed, record, task));
}

static void add_sample(struct feed *feed, const struct record *record, struct batch *batch)
{
    const struct recording_info *info = recording_info(feed->recording);
    const struct sample_record *sample = &record->sample;
    const struct arch *arch = arch_of(info, sample);
    uint64_t sp = 0;
    if (arch)
        sampled_register(sample, arch, arch->sp, &sp);
    struct task task = machine_task(feed->machine, sample, sp);
    if (task.jit_frames == JIT_FRAMES_ALL_OR_SOME) {
        uint64_t fp = 0;
        if (arch)
            sampled_register(sample, arch, arch->fp, &fp);
        task.jit_frames = machine_survey_frames(feed->machine, sample, sp, fp);
    }
    bool selected = selection_count(&feed->selection, info, sample->event);
    if (!is_wanted(feed, record, selected, &task)) {
        if (feed->is_transcribed && recording_needs_sample(feed->recording, sample))
            feed->ended = feed->dropped_needed_sample = true;
        if (selected && !feed->has_kept_sample)
            census_add(&feed->census, sample->pid, sample->tid, sample->cpu, task.comm,
                       record->time);
        return;
    }
    if (feed->is_transcribed)
        recording_transcribe_sample(feed->recording, sample);
    feed->has_kept_sample |= selected;
    batch_keep_space(batch, task.code);
    batch_keep_space(batch, task.kernel_code);
    array_push(&batch->pending,
               (struct pending_sample){*sample, task, info->events.items[sample->event], arch,
                                       record->time, sp, selected || feed->only_sample});
}

/* A pipe has described itself by its first sample. */
static void begin_sink(struct feed *feed)
{
    if (feed->to_begin->begin)
        feed->to_begin->begin(feed->to_begin, recording_info(feed->recording));
    feed->to_begin = NULL;
}

void feed_batch(struct feed *feed, struct batch *batch)
{
    /* Samples that are filtered out count too, so that their pages are given back in time. */
    size_t samples = 0;
    size_t stack_bytes = 0;
    const struct recording_info *info = recording_info(feed->recording);
    size_t most_samples =
        (size_t)MIN(FIRST_BATCH_SAMPLES + info->sample_records / 8, BATCH_SAMPLES);
    while (!feed->ended && samples < most_samples && stack_bytes < BATCH_STACK_BYTES &&
           recording_read_on(feed->recording)) {
        struct record record;
        if (!recording_next(feed->recording, &record)) {
            feed->ended = true;
        } else if (record.kind == RECORD_SAMPLE) {
            add_sample(feed, &record, batch);
            samples++;
            stack_bytes += record.sample.stack_capacity;
        } else {
            machine_apply(feed->machine, &record);
            lineage_follow(&feed->lineage, &feed->options->filter, &record);
        }
    }

    if (feed->to_begin && (samples || feed->ended))
        begin_sink(feed);
    if (feed->options->progress)
        feed->options->progress(feed->options->progress_context, info->bytes_read, info->size);
}
