#include "perfdata/recording.h"

#include "perfdata/architecture.h"
#include "perfdata/deferred.h"
#include "perfdata/group_read.h"
#include "perfdata/losses.h"
#include "perfdata/order.h"
#include "perfdata/side_band.h"

struct recording {
    struct source_context context;
    struct order order;
    struct placed_record current;
    struct group_reads group_reads;
    struct record group_sample; /* `current` decoded, while its counters are being yielded */
    bool may_defer;             /* the last sample's event defers its chains */
    struct deferred deferred;
    struct losses losses;
    uint64_t latest_sample_time;
    bool has_ended;
};

static bool check_directory(const struct source_context *context, struct error *error)
{
    const struct input *input = &context->input;
    if (!context->metadata.expects_ring_files || input->files.count > 1)
        return true;
    return fail(error,
                "%s: this is only the header of a perf record --threads directory, and the samples "
                "are in its data.N files; %s",
                input->files.items[0].name,
                input->is_directory ? "copy those too" : "name the directory instead");
}

static bool check_events(const struct source_context *context, struct error *error)
{
    if (context->metadata.events.attrs.count)
        return true;
    if (context->damage.count)
        return fail(error, "%s. No event is described before that; copy or record it again",
                    context->damage.first.message);
    return fail(error, "%s: it describes no event, so perf failed as it started; record again",
                context->input.files.items[0].name);
}

static bool check_notes(const struct source_context *context, struct error *error)
{
    return context->metadata.notes.version <= NOTES_VERSION ||
           fail(error,
                "%s: a newer perf-unwind wrote it, in version %u of the format; upgrade to read it",
                context->input.files.items[0].name, context->metadata.notes.version);
}

static bool open_parts(struct recording *recording, const char *path, int descriptor,
                       struct error *error)
{
    struct source_context *context = &recording->context;
    struct input *input = &context->input;
    if (!input_open(input, path, descriptor, error))
        return false;
    struct transcript *transcript = context->metadata.transcript;
    if (transcript) {
        transcript->swapped = input->swapped;
        transcript->written_at = input->written_at;
    }
    struct recording_info *info = &context->metadata.info;
    info->kallsyms_path = input->kallsyms_path;
    info->written_at = input->written_at;
    info->size = input->size;
    struct extent records = {.start = PIPE_HEADER_SIZE, .end = input->files.items[0].mapping.size};
    if (!input->pipe_mode &&
        !(header_read(input, &context->metadata, &records, &context->damage, error) &&
          check_directory(context, error)))
        return false;
    if (input->missing_file)
        damage_note_early_end(&context->damage, (struct place){.file = input->missing_file},
                              "the file is missing");
    order_open(&recording->order, context, records);
    if (transcript)
        transcript->written_at = info->written_at; /* a note may have given the original's */
    const uint8_t *mapped = input->files.items[0].mapping.data;
    if (context->metadata.notes.version && mapped)
        notes_find_final_names(&context->metadata.notes,
                               cursor_over(mapped + records.start,
                                           (size_t)(records.end - records.start), input->swapped));
    return check_events(context, error) && check_notes(context, error);
}

struct recording *recording_open(const char *path, struct error *error)
{
    return recording_open_with(path, -1, NULL, error);
}

struct recording *recording_open_with(const char *path, int descriptor,
                                      struct transcript *transcript, struct error *error)
{
    struct recording *recording = allocate(1, sizeof *recording);
    recording->context.metadata.transcript = transcript;
    if (open_parts(recording, path, descriptor, error))
        return recording;
    recording_close(recording);
    return NULL;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    losses_free(&recording->losses);
    deferred_free(&recording->deferred);
    group_reads_free(&recording->group_reads);
    notes_free(&recording->context.metadata.notes, &recording->context.pool);
    order_close(&recording->order);
    chunk_pool_free(&recording->context.pool);
    metadata_free(&recording->context.metadata);
    input_close(&recording->context.input);
    free(recording);
}

static bool skip_current(struct recording *recording, const char *cause)
{
    damage_note(&recording->context.damage, recording->current.place, cause);
    return false;
}

static void transcribe_current(struct recording *recording)
{
    const struct raw_record *raw = &recording->current.raw;
    if (recording->context.metadata.transcript)
        transcript_add_record(recording->context.metadata.transcript,
                              (struct bytes){raw->data, raw->size});
}

static void add_remark(struct recording *recording, struct sample_record *sample)
{
    struct notes *notes = &recording->context.metadata.notes;
    struct bytes remark = notes_remark_on(notes, &recording->current.raw);
    sample->remark = remark.data;
    sample->remark_size = (uint16_t)remark.size;
}

/* False if the sample has to wait for the rest of its chain. */
static bool lend_sample(struct recording *recording, const struct record *record)
{
    if (recording->may_defer && deferred_hold(&recording->deferred, record))
        return false;
    if (record->sample.remark_size)
        chunk_lend(&recording->context.pool, recording->context.metadata.notes.remarks_chunk);
    chunk_lend(&recording->context.pool, recording->current.chunk);
    return true;
}

static bool next_group_member(struct recording *recording, struct record *record)
{
    *record = recording->group_sample;
    return group_reads_next(&recording->group_reads, &recording->context.metadata.events,
                            &record->sample) &&
           lend_sample(recording, record);
}

static bool decode_sample(struct recording *recording, const struct event_attr *attr,
                          struct record *record)
{
    struct metadata *metadata = &recording->context.metadata;
    if (!attr)
        return skip_current(recording, "a sample belongs to none of the recording's events");
    record->kind = RECORD_SAMPLE;
    if (sample_decode(&metadata->events, attr, &recording->current.raw, &record->sample,
                      &recording->group_reads.counters) == SAMPLE_OVERFLOWS)
        return skip_current(recording, "a sample's fields do not fit in its record");
    if (attr->is_off_cpu && record->time >= FIRST_INVENTED_TIME) {
        record->time = recording->latest_sample_time;
        metadata->info.events.items[record->sample.event].has_totals = true;
    }
    recording->latest_sample_time = record->time;
    record->sample.number = metadata->info.sample_records++;
    if (metadata->info.elf_machine == EM_NONE && !metadata->info.architecture)
        metadata->info.elf_machine = architecture_from_sample(&record->sample);
    recording->may_defer = attr->defers_chains;
    if (attr->defers_chains)
        transcribe_current(recording); /* it may be yielded when its record has gone */
    else if (metadata->notes.version)
        add_remark(recording, &record->sample);
    if (recording->group_reads.counters.count == 0)
        return lend_sample(recording, record);
    recording->group_sample = *record;
    return false;
}

static bool decode_side_band(struct recording *recording, struct record *record)
{
    enum decoded decoded =
        side_band_decode(&recording->context.metadata, &recording->current.raw, record);
    if (decoded == DECODED_MALFORMED)
        return skip_current(recording, "a record about a task or its code is malformed");
    /* perf leaves the other bits of this record uninitialised, so it may pass for a guest's. */
    const struct raw_record *raw = &recording->current.raw;
    if ((raw->type == PERF_RECORD_MMAP || raw->type == PERF_RECORD_MMAP2) &&
        raw->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT)
        recording->context.metadata.info.mappings_timed_out = true;
    if (decoded == DECODED_RECORD && record->kind == RECORD_EXIT)
        deferred_give_up_thread(&recording->deferred, record->task.tid);
    return decoded == DECODED_RECORD;
}

static bool next_stored_name(struct recording *recording, struct record *record)
{
    struct metadata *metadata = &recording->context.metadata;
    *record = (struct record){.kind = RECORD_STORED_NAME};
    /* Each name before it took some bytes of the file. */
    return (notes_next_name(&metadata->notes, &record->stored_name) &&
            record->stored_name.id <= metadata->info.bytes_read / STORED_NAME_SIZE_MIN) ||
           skip_current(recording, "a stored name is malformed");
}

/* False if it gives the caller nothing, or nothing yet. */
static bool decode_current(struct recording *recording, struct record *record)
{
    struct metadata *metadata = &recording->context.metadata;
    const struct raw_record *raw = &recording->current.raw;
    const struct event_attr *attr = events_owner(&metadata->events, raw);
    record->time = record_time(raw, attr);
    if (raw->type != PERF_RECORD_SAMPLE && raw->type != TYPE_NOTE)
        transcribe_current(recording);
    switch (raw->type) {
    case TYPE_NOTE:
        if (!notes_read(&metadata->notes, raw, recording->current.chunk, &recording->context.pool))
            return skip_current(recording, "a note does not fit in its record");
        return false;
    case PERF_RECORD_SAMPLE:
        return decode_sample(recording, attr, record);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        metadata->info.gaps += raw->type == PERF_RECORD_LOST;
        losses_add(&recording->losses, attr, raw, &metadata->info);
        return false;
    case TYPE_DEFERRED_CHAIN:
        if (attr && !deferred_resolve(&recording->deferred, raw, attr->sample_type))
            return skip_current(recording, "a deferred callchain does not fit in its record");
        return false;
    default:
        return decode_side_band(recording, record);
    }
}

static void end_records(struct recording *recording)
{
    struct source_context *context = &recording->context;
    const struct notes *notes = &context->metadata.notes;
    if (notes->version && !notes->has_ended && !context->damage.count)
        damage_note_early_end(
            &context->damage, recording->order.lanes.items[0].source.outer.place,
            "perf-unwind did not finish it (it was killed, ran out of space, or is still writing)");
    damage_write_report(&context->damage);
    recording->has_ended = true;
}

bool recording_next(struct recording *recording, struct record *record)
{
    for (;;) {
        if (deferred_has_ready(&recording->deferred)) {
            deferred_take_ready(&recording->deferred, &recording->context.pool, record);
            return true;
        }
        if (recording->group_reads.counters.count) {
            if (next_group_member(recording, record))
                return true;
        } else if (notes_have_name(&recording->context.metadata.notes)) {
            if (next_stored_name(recording, record))
                return true;
        } else if (order_next(&recording->order, &recording->current)) {
            if (decode_current(recording, record))
                return true;
        } else if (recording->deferred.by_thread.count) {
            deferred_give_up_all(&recording->deferred);
        } else {
            end_records(recording);
            return false;
        }
    }
}

void recording_transcribe_sample(struct recording *recording, const struct sample_record *sample)
{
    const struct metadata *metadata = &recording->context.metadata;
    if (!metadata->events.attrs.items[sample->event].defers_chains)
        transcript_add_sample(metadata->transcript, &metadata->events, &recording->current.raw,
                              sample->number);
}

bool recording_needs_sample(const struct recording *recording, const struct sample_record *sample)
{
    const struct event_attr *attr = &recording->context.metadata.events.attrs.items[sample->event];
    return attr->defers_chains || attr->sample_type & PERF_SAMPLE_READ;
}

const struct recording_info *recording_info(const struct recording *recording)
{
    return &recording->context.metadata.info;
}

bool recording_learn_span(struct recording *recording, const char *path)
{
    struct recording_info *info = &recording->context.metadata.info;
    if (info->last_sample_time)
        return true;
    struct error error;
    struct recording *again = info->size ? recording_open(path, &error) : NULL;
    if (!again)
        return false;
    for (struct record record; recording_next(again, &record);) {
        if (record.kind == RECORD_SAMPLE) {
            info->first_sample_time = info->first_sample_time ?: record.time;
            info->last_sample_time = MAX(info->last_sample_time, record.time);
        }
        recording_release_all(again);
    }
    recording_close(again);
    return info->last_sample_time != 0;
}

struct build_id recording_build_id(const struct recording *recording, const char *path)
{
    return metadata_build_id(&recording->context.metadata, path);
}

const struct error *recording_damage(const struct recording *recording)
{
    const struct damage *damage = &recording->context.damage;
    return damage->count ? &damage->report : NULL;
}

bool recording_read_on(struct recording *recording)
{
    return order_read_on(&recording->order);
}

struct loan recording_end_batch(struct recording *recording)
{
    return chunk_pool_end_batch(&recording->context.pool, recording->context.input.size);
}

void recording_release(struct recording *recording, const struct loan *loan)
{
    chunk_pool_release(&recording->context.pool, loan->mark, recording->has_ended);
}

void recording_release_all(struct recording *recording)
{
    struct chunk_pool *pool = &recording->context.pool;
    chunk_pool_release(pool, pool->mark, false);
}
