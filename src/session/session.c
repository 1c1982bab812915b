#include "session/session.h"

#include "base/numbers.h"
#include "base/parallel.h"
#include "profile/weights.h"
#include "session/pipeline.h"
#include "session/stitcher.h"
#include "session/translation.h"
#include "stats/advice.h"
#include "stats/culprits.h"

#include <inttypes.h>

struct session {
    const struct session_options *options;
    struct module_store *modules;
    struct site_store *sites;
    struct site_cache *caches; /* one for each thread */
    struct site_names names;
    struct entry_numbers scratch;
};

/* One recording on its way through the session. */
struct reading {
    struct sample_sink sink; /* first, so that take_samples() can find the rest */
    struct session *session;
    const char *path;
    struct transcript *transcript; /* NULL unless the recording is to be copied */
    const int *descriptor;         /* to read in place of `path`; may be NULL */
    struct feed feed;
    struct summary *summary;
    ARRAY(struct tally) tallies;  /* by worker; the first takes in the others at the end */
    struct collectors collectors; /* either samples are summed here, */
    struct sample_sink *consumer; /* or they go here */
};

struct session *session_create(const struct session_options *options)
{
    struct session *session = allocate(1, sizeof *session);
    session->options = options;
    session->modules = module_store_create(&options->search);
    session->sites = site_store_create();
    session->caches = allocate(options->threads, sizeof *session->caches);
    for (unsigned i = 0; i < options->threads; i++)
        session->caches[i] = site_cache_make(session->sites, session->modules);
    session->names.sites = session->sites;
    session->names.symbolizer = symbolizer_create(&options->search, options->naming);
    session->names.threads = options->threads;
    return session;
}

void session_destroy(struct session *session)
{
    symbolizer_destroy(session->names.symbolizer);
    site_names_free(&session->names);
    array_free(&session->scratch);
    for (unsigned i = 0; i < session->options->threads; i++)
        site_cache_free(&session->caches[i]);
    free(session->caches);
    site_store_destroy(session->sites);
    module_store_destroy(session->modules);
    free(session);
}

const struct session_options *session_options(const struct session *session)
{
    return session->options;
}

const struct site_names *session_names(const struct session *session)
{
    return &session->names;
}

/* The workers, and the stitcher. */
static size_t summing_parties(const struct session *session)
{
    return session->options->threads + 1;
}

static void sum_sample(struct sample_sink *sink, size_t worker, const struct unwound_sample *sample)
{
    struct reading *reading = (struct reading *)sink;
    tally_add(&reading->tallies.items[worker], sample);
    if (sample->selected && !reading->consumer)
        collector_add(&reading->collectors.items[worker], sample);
}

static bool take_samples(struct sample_sink *sink, const struct unwound_sample *samples,
                         size_t count)
{
    struct reading *reading = (struct reading *)sink;
    struct site_names *names = &reading->session->names;
    if (reading->transcript)
        return reading->consumer->take(reading->consumer, samples, count);
    site_names_resolve(names);
    /* The last tally belongs to no worker, so it is safe to use here. */
    for (size_t i = 0; names->has_ambiguous && i < count; i++)
        count_if_ambiguous(array_last(&reading->tallies), &samples[i], names);
    return reading->consumer->take(reading->consumer, samples, count);
}

static void append_option(struct text *words, const char *option, const char *value)
{
    if (!value)
        return;
    text_printf(words, "%s ", option);
    text_append_shell_word(words, value);
    text_append_string(words, " ");
}

/* A command that a report suggests must see the stacks that the report saw. */
static struct summary summary_of_input(const struct session_options *options, const char *path)
{
    const struct search_options *search = &options->search;
    struct text words = {0};
    append_option(&words, "--symfs", search->symfs);
    append_option(&words, "--buildid-dir", search->buildid_dir);
    for (size_t i = 0; i < search->debug_dir_count; i++)
        append_option(&words, "--debug-dir", search->debug_dirs[i]);
    text_append_string(&words, search->debuginfod ? "--debuginfod " : "");
    if (options->stack_limit != UINT32_MAX)
        text_printf(&words, "--stack-limit %" PRIu32 " ", options->stack_limit);
    text_append_shell_word(&words, path);

    struct summary summary = {0};
    summary.path = summary_keep(&summary, path);
    summary.arguments = summary_keep(&summary, text_string(&words));
    summary.symfs = search->symfs ? summary_keep(&summary, search->symfs) : NULL;
    array_free(&words);
    return summary;
}

static bool begin_reading(struct reading *reading, struct summary *summary, struct error *error)
{
    struct session *session = reading->session;
    const struct filter *filter = &session->options->filter;
    *summary = summary_of_input(session->options, reading->path);
    struct recording *recording = recording_open_with(
        reading->path, reading->descriptor ? *reading->descriptor : -1, reading->transcript, error);
    if (!recording)
        return false;
    if (filter_has_relative_times(filter) && !recording_learn_span(recording, reading->path)) {
        recording_close(recording);
        return fail(error,
                    "%s: does not say in advance when its samples begin and end; give --time in "
                    "seconds, not in percent",
                    reading->path);
    }
    reading->summary = summary;
    reading->sink =
        (struct sample_sink){sum_sample, .take = reading->consumer ? take_samples : NULL};
    reading->feed.to_begin = reading->consumer;
    array_resize(&reading->tallies, summing_parties(session));
    ARRAY_FOREACH(tally, &reading->tallies)
        tally->gathers_details = session->options->gathers_details;
    reading->feed.options = session->options;
    reading->feed.recording = recording;
    reading->feed.is_transcribed = reading->transcript;
    reading->feed.machine = machine_create(recording, session->modules);
    reading->feed.modules = session->modules;
    struct event_selection *selection = &reading->feed.selection;
    selection->wanted = filter->event;
    selection->weight_field = session->options->weight_field;
    selection->adds_nothing = reading->consumer;
    reading->feed.keeps_samples_whole = reading->transcript || reading->feed.only_sample;
    reading->feed.may_derive = !reading->feed.keeps_samples_whole &&
                               derived_event_named(selection->wanted ?: selection->preferred);
    return true;
}

static bool check_times_are_real(const struct reading *reading, struct error *error)
{
    const struct recording_info *info = recording_info(reading->feed.recording);
    for (size_t i = 0; reading->session->options->filter.times.count && i < info->events.count; i++)
        if (info->events.items[i].has_totals && reading->feed.selection.events.items[i].selected)
            return fail(error, "%s: %s holds totals for the whole run; leave out --time",
                        reading->path, info->events.items[i].name);
    return true;
}

static bool check_cpus_are_known(const struct reading *reading, struct error *error)
{
    return !reading->feed.lacks_cpus ||
           fail(error, "%s: its samples do not say which CPU took them; record with --sample-cpu",
                reading->path);
}

static bool check_copy_is_sound(const struct reading *reading, struct error *error)
{
    return !reading->feed.dropped_needed_sample ||
           fail(error,
                "%s: its samples depend on each other (group counters or deferred call chains), so "
                "none can be left out; convert all of it, and filter when you read the result",
                reading->path);
}

static void count_by_module(void *context, size_t party)
{
    struct reading *reading = context;
    count_samples_by_module(&reading->tallies.items[party], &reading->collectors.items[party],
                            &reading->session->names);
}

static void finish_tallies(struct reading *reading)
{
    parallel_for(collectors_are_large(&reading->collectors) ? reading->session->options->threads
                                                            : 1,
                 reading->collectors.count, count_by_module, reading);
    for (size_t i = 1; i < reading->tallies.count; i++)
        tally_merge(reading->tallies.items, &reading->tallies.items[i]);
    reading->summary->counts = reading->tallies.items->counts;
}

static bool run_pipeline(struct reading *reading, struct walk_trace *trace, struct error *error)
{
    struct session *session = reading->session;
    struct stitcher stitcher = stitcher_make(&reading->sink, session->options->threads);
    pipeline_run(&reading->feed, session->caches, session->options->threads, trace,
                 session->options->stitch ? &stitcher.sink : &reading->sink);
    stitcher_finish(&stitcher);
    if (!reading->transcript)
        site_names_resolve(&session->names);
    finish_tallies(reading);
    return check_copy_is_sound(reading, error) &&
           selection_check(&reading->feed.selection, recording_info(reading->feed.recording),
                           reading->path, error) &&
           check_times_are_real(reading, error) && check_cpus_are_known(reading, error);
}

static void summarise(struct reading *reading)
{
    const struct session_options *options = reading->session->options;
    const struct recording_info *info = recording_info(reading->feed.recording);
    struct summary *summary = reading->summary;
    struct tally *tally = reading->tallies.items;
    struct site_names *names = &reading->session->names;
    selection_describe(&reading->feed.selection, info, summary);
    const struct error *damage = recording_damage(reading->feed.recording);
    summary->damage = damage ? summary_keep(summary, damage->message) : NULL;
    summary->sample_records = info->sample_records;
    summary->lost_samples = info->lost_samples;
    summary->throttles = info->throttles;
    summary->throttled_samples = info->throttled_samples;
    summary->was_filtered = filter_drops_samples(&options->filter);
    struct error warning;
    if (options->warn && !reading->feed.has_kept_sample &&
        census_describe(&reading->feed.census, &options->filter, reading->path, &warning))
        options->warn(options->progress_context, &warning);
    if (options->warn && info->is_unwound &&
        (options->stitch || options->stack_limit != UINT32_MAX)) {
        fail(&warning,
             "%s: its stacks were unwound when it was written, so --stitch and --stack-limit have "
             "no effect; pass them to the command that writes it",
             reading->path);
        options->warn(options->progress_context, &warning);
    }
    summary->was_stitched = options->stitch;
    summary->asked_debuginfod = options->search.debuginfod;
    if (tally->has_unused_dumps && !arch_of_machine(info->elf_machine))
        summary->unsupported_cpu =
            summary_keep(summary, info->architecture ? info->architecture : "unknown");
    /* The symbolizer remembers the problems of earlier recordings too. */
    const char *kernel_problem = symbolizer_kernel_problem(names->symbolizer);
    if (kernel_problem && tally->has_kernel_frames)
        summary->kernel_problem = summary_keep(summary, kernel_problem);
    summary->forecast = depth_forecast(&tally->depth, unwindable_count(summary->counts.outcomes),
                                       info->bytes_read, options->stack_limit);
    list_culprits(tally, names, reading->feed.machine, summary);
    advise(summary, info);
}

static enum read_status end_reading(struct reading *reading, bool succeeded, struct error *error)
{
    const struct error *damage = recording_damage(reading->feed.recording);
    enum read_status status = damage ? READ_DAMAGED : READ_WHOLE;
    if (succeeded && damage)
        *error = *damage;
    ARRAY_FOREACH(tally, &reading->tallies)
        tally_free(tally);
    array_free(&reading->tallies);
    feed_free(&reading->feed);
    machine_destroy(reading->feed.machine);
    recording_close(reading->feed.recording);
    return succeeded ? status : READ_FAILED;
}

static bool add_to_profile(struct reading *reading, struct profile *profile, struct error *error)
{
    struct event_selection *selection = &reading->feed.selection;
    const struct sample_counts *counts = &reading->summary->counts;
    struct profile_stack total = {.samples = counts->samples, .weight = counts->weight};
    if (!weights_admit(profile, &total, 1, true, reading->path, error))
        return false;
    if (selection->name && !profile_set_event(profile, selection_measure(selection),
                                              selection->counts_nanoseconds, reading->path, error))
        return false;
    translate_collectors(&reading->collectors, &reading->session->names, reading->session->caches,
                         reading->session->options, &reading->session->scratch, profile);
    const struct summary *summary = reading->summary;
    profile->lost_samples += summary->lost_samples;
    profile->other_samples +=
        summary->sample_records - MIN(summary->counts.samples, summary->sample_records);
    profile->duration += reading->tallies.items->last_time - reading->tallies.items->first_time;
    return true;
}

enum read_status session_read(struct session *session, const char *path, struct profile *profile,
                              struct summary *summary, struct error *error)
{
    struct reading reading = {.session = session, .path = path};
    if (profile->event)
        reading.feed.selection.preferred = profile_string(profile, profile->event);
    if (!begin_reading(&reading, summary, error))
        return READ_FAILED;
    const struct session_options *options = session->options;
    bool shows_ids = options->root == ROOT_PID || options->root == ROOT_TID;
    reading.collectors = collectors_make(
        summing_parties(session), options->merges_threads && !shows_ids, options->keeps_cpus);
    bool succeeded = run_pipeline(&reading, NULL, error);
    if (succeeded)
        summarise(&reading);
    succeeded = succeeded && add_to_profile(&reading, profile, error);
    collectors_free(&reading.collectors);
    return end_reading(&reading, succeeded, error);
}

static enum read_status stream(struct reading *reading, struct summary *summary,
                               struct error *error)
{
    if (!begin_reading(reading, summary, error))
        return READ_FAILED;
    bool succeeded = run_pipeline(reading, NULL, error);
    if (succeeded)
        summarise(reading);
    return end_reading(reading, succeeded, error);
}

enum read_status session_stream(struct session *session, const char *path, struct sample_sink *sink,
                                struct summary *summary, struct error *error)
{
    struct reading reading = {.session = session, .path = path, .consumer = sink};
    return stream(&reading, summary, error);
}

enum read_status session_transcribe(struct session *session, const char *path, int descriptor,
                                    struct transcript *transcript, struct sample_sink *sink,
                                    struct summary *summary, struct error *error)
{
    struct reading reading = {.session = session,
                              .path = path,
                              .transcript = transcript,
                              .descriptor = &descriptor,
                              .consumer = sink};
    return stream(&reading, summary, error);
}

enum read_status session_trace(struct session *session, const char *path, uint64_t number,
                               struct walk_trace *trace, struct sample_sink *sink,
                               struct error *error)
{
    struct summary summary;
    struct reading reading = {
        .session = session, .path = path, .consumer = sink, .feed.only_sample = &number};
    enum read_status status = READ_FAILED;
    if (begin_reading(&reading, &summary, error)) {
        bool succeeded = run_pipeline(&reading, trace, error);
        if (succeeded && summary.counts.samples == 0)
            succeeded = fail(error,
                             "%s: has no sample %" PRIu64 "; it holds %" PRIu64
                             " samples, and --sample counts from 0",
                             path, number, recording_info(reading.feed.recording)->sample_records);
        status = end_reading(&reading, succeeded, error);
    }
    summary_free(&summary);
    return status;
}
