#include "session/feed.h"

#include "base/numbers.h"
#include "profile/waiting.h"
#include "unwind/registers.h"

/*
 * A batch is large enough to pay for taking the lock, and small enough to stay in the CPU's cache.
 */
enum {
    FIRST_BATCH_SAMPLES = 16, /* small, so that a short recording is shared out too */
    BATCH_SAMPLES = 256,
    BATCH_STACK_BYTES = 2 * 1024 * 1024,
    ALL_WORKERS_STACK_BYTES = 4 * BATCH_STACK_BYTES,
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

/* All the filters but that of time. */
static bool passes_filter(struct feed *feed, const struct pending_sample *sample)
{
    const struct sample_record *record = &sample->record;
    const struct filter *filter = &feed->options->filter;
    return filter_keeps_thread(filter, lineage_head(&feed->lineage, filter, record->pid),
                               record->tid, sample->task.comm) &&
           filter_keeps_cpu(filter, record->cpu) &&
           (!filter->files.count || filter_keeps_file(filter, sampled_file(record, &sample->task)));
}

static bool is_wanted(struct feed *feed, struct pending_sample *sample)
{
    const struct filter *filter = &feed->options->filter;
    if (feed->only_sample) {
        feed->ended = sample->record.number == *feed->only_sample;
        sample->selected |= feed->ended;
        return feed->ended;
    }
    return (sample->selected || feed->options->unwinds_all_events) &&
           (!filter_drops_samples(filter) ||
            (passes_filter(feed, sample) &&
             filter_keeps_time(filter, recording_info(feed->recording), feed->start,
                               sample->time)));
}

static void note_dropped(struct feed *feed, const struct pending_sample *sample)
{
    const struct sample_record *record = &sample->record;
    if (sample->selected && !feed->has_kept_sample)
        census_add(&feed->census, record->pid, record->tid, record->cpu, sample->task.comm,
                   sample->time);
}

static void keep_spaces(struct feed *feed, const struct task *task)
{
    batch_keep_space(feed->batch, task->code);
    batch_keep_space(feed->batch, task->kernel_code);
}

/* The batch's next place, which is taken only by keep(). */
static struct pending_sample *spare_place(struct batch *batch)
{
    array_reserve(&batch->pending, 1);
    return &batch->pending.items[batch->pending.count];
}

static void keep(struct feed *feed, const struct pending_sample *sample)
{
    feed->has_kept_sample |= sample->selected;
    keep_spaces(feed, &sample->task);
    feed->batch->pending.count++;
}

static void mark_as_derived(const struct feed *feed, struct pending_sample *sample)
{
    sample->event.name = sample->event.family = feed->selection.name;
    sample->event.tracepoint = NULL;
    sample->event.counts_nanoseconds = true;
}

static void take_timed(void *context, const struct pending_sample *sample, void *memory)
{
    struct feed *feed = context;
    if (memory)
        array_push(&feed->batch->copies, memory);
    if (sample->record.period &&
        (!filter_drops_samples(&feed->options->filter) || passes_filter(feed, sample))) {
        struct pending_sample *kept = spare_place(feed->batch);
        *kept = *sample;
        mark_as_derived(feed, kept);
        keep(feed, kept);
    } else {
        note_dropped(feed, sample);
    }
}

static uint64_t clip_time(void *context, uint64_t from, uint64_t to)
{
    const struct feed *feed = context;
    return filter_clip_time(&feed->options->filter, recording_info(feed->recording),
                            feed->start ?: to, from, to);
}

/* A pipe has described its events and its threads by the first record that is about a thread. */
static void begin_deriving(struct feed *feed)
{
    struct event_selection *selection = &feed->selection;
    const struct recording_info *info = recording_info(feed->recording);
    feed->may_derive = false;
    selection_update(selection, info);
    if (!selection->derived || selection->has_problem ||
        selection->sources.intervals == INTERVALS_FROM_PERF)
        return;
    feed->timeline = timeline_create(&(struct timeline_setup){
        .info = info,
        .sources = selection->sources,
        .counts_running_time = selection->derived == DERIVED_WALL,
        .machine = feed->machine,
        .modules = feed->modules,
        .clip = feed->options->filter.times.count ? clip_time : NULL,
        .take = take_timed,
        .context = feed,
    });
    selection->has_problem = !feed->timeline;
    if (!feed->timeline)
        time_sources_refuse(&(struct time_sources){0}, info, selection->name, &selection->problem);
}

/* A recording has few names, and the store takes a lock for each. */
static const struct module *label_of_event(struct feed *feed, uint32_t event, const char *name)
{
    if (event >= feed->labels.count)
        array_resize(&feed->labels, (size_t)event + 1);
    const struct module **label = &feed->labels.items[event];
    return *label = *label ?: module_for_kernel_symbol(feed->modules, name);
}

/* What a list, a weight from a field, or perf's own off-CPU event makes of a kept sample. */
static void apply_selection(struct feed *feed, struct pending_sample *sample)
{
    const struct event_selection *selection = &feed->selection;
    uint32_t event = sample->record.event;
    if (selection->weight_field) {
        struct tracepoint_field field = selection->events.items[event].weight;
        uint64_t value = tracepoint_field_value(field, sample->record.fields);
        sample->record.period = field.is_signed && (int64_t)value < 0 ? 0 : value;
    }
    /* DETAIL_LAST_FRAME keeps only the outermost frame, which must not be the event's label. */
    if (selection->is_list && feed->options->detail != DETAIL_LAST_FRAME)
        sample->heading = label_of_event(feed, event, sample->event.family);
    if (selection->derived) {
        if (sample->event.role == ROLE_SLEEPING)
            sample->leaf = label_of_event(feed, event, time_label_name(LABEL_BLOCKED));
        mark_as_derived(feed, sample);
    }
}

/* Member by member, since a literal would be zeroed first and then copied, for every sample. */
static void place_sample(struct feed *feed, const struct record *record,
                         struct pending_sample *placed)
{
    const struct recording_info *info = recording_info(feed->recording);
    const struct sample_record *sample = &record->sample;
    const struct arch *arch = arch_of(info, sample);
    placed->sp = 0;
    if (arch)
        sampled_register(sample, arch, arch->sp, &placed->sp);
    placed->task = machine_task(feed->machine, sample, placed->sp);
    if (placed->task.jit_frames == JIT_FRAMES_ALL_OR_SOME) {
        uint64_t fp = 0;
        if (arch)
            sampled_register(sample, arch, arch->fp, &fp);
        placed->task.jit_frames = machine_survey_frames(feed->machine, sample, placed->sp, fp);
    }
    placed->record = *sample;
    placed->event = info->events.items[sample->event];
    placed->arch = arch;
    placed->time = record->time;
    placed->selected = selection_count(&feed->selection, info, sample->event);
    placed->is_unsampled = false;
    placed->delay = 0;
    placed->leaf = placed->heading = NULL;
}

static void add_sample(struct feed *feed, const struct record *record)
{
    const struct session_options *options = feed->options;
    /* The timeline may add other samples to the batch before this one. */
    struct pending_sample timed;
    struct pending_sample *sample = feed->timeline ? &timed : spare_place(feed->batch);
    place_sample(feed, record, sample);
    if (!feed->start)
        feed->start = record->time;
    if (sample->selected && sample->record.cpu < 0 && !feed->only_sample &&
        (options->filter.cpus.count || options->keeps_cpus))
        feed->lacks_cpus = true;
    if (feed->lacks_cpus || feed->selection.has_problem) {
        feed->ended = true;
    } else if (feed->timeline) {
        keep_spaces(feed, &sample->task);
        timeline_add_sample(feed->timeline, sample, sample->selected);
    } else if (feed->selection.derived && sample->record.tid == 0 && !feed->keeps_samples_whole) {
        return; /* the idle task */
    } else if (!is_wanted(feed, sample)) {
        if (feed->is_transcribed && recording_needs_sample(feed->recording, &record->sample))
            feed->ended = feed->dropped_needed_sample = true;
        note_dropped(feed, sample);
    } else {
        if (feed->is_transcribed)
            recording_transcribe_sample(feed->recording, &record->sample);
        keep(feed, sample);
        if (sample->selected && !feed->keeps_samples_whole)
            apply_selection(feed, sample);
    }
}

static void follow(struct feed *feed, const struct record *record)
{
    if (feed->timeline)
        timeline_follow(feed->timeline, record);
    machine_apply(feed->machine, record);
    lineage_follow(&feed->lineage, &feed->options->filter, record);
}

/* Called at the first sample, by when a piped recording has sent all of its description. */
static void begin_sink(struct feed *feed)
{
    if (feed->to_begin->begin)
        feed->to_begin->begin(feed->to_begin, recording_info(feed->recording));
    feed->to_begin = NULL;
}

void feed_batch(struct feed *feed, struct batch *batch, unsigned workers)
{
    /* Samples that are filtered out count too, so that their pages are given back in time. */
    size_t samples = 0;
    size_t stack_bytes = 0;
    const struct recording_info *info = recording_info(feed->recording);
    size_t most_samples =
        (size_t)MIN(FIRST_BATCH_SAMPLES + info->sample_records / 8, BATCH_SAMPLES);
    size_t most_bytes = MIN((size_t)BATCH_STACK_BYTES, ALL_WORKERS_STACK_BYTES / workers);
    feed->batch = batch;
    while (!feed->ended && MAX(samples, batch->pending.count) < most_samples &&
           stack_bytes < most_bytes && recording_read_on(feed->recording)) {
        struct record record;
        if (!recording_next(feed->recording, &record)) {
            feed->ended = true;
            if (feed->timeline)
                timeline_finish(feed->timeline);
            break;
        }
        if (feed->may_derive && record.kind != RECORD_MAPPING &&
            record.kind != RECORD_KERNEL_SYMBOL)
            begin_deriving(feed);
        if (record.kind == RECORD_SAMPLE) {
            add_sample(feed, &record);
            samples++;
            stack_bytes += record.sample.stack_capacity;
        } else {
            follow(feed, &record);
        }
    }
    if (feed->timeline)
        timeline_end_batch(feed->timeline);

    if (feed->to_begin && (samples || batch->pending.count || feed->ended))
        begin_sink(feed);
    if (feed->options->progress)
        feed->options->progress(feed->options->progress_context, info->bytes_read, info->size);
}

void feed_free(struct feed *feed)
{
    timeline_destroy(feed->timeline);
    selection_free(&feed->selection);
    array_free(&feed->labels);
    census_free(&feed->census);
    lineage_free(&feed->lineage);
}
