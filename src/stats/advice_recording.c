/* Advice on how to run perf. */
#include "base/numbers.h"
#include "image/host.h"
#include "stats/adviser.h"

#include <inttypes.h>
#include <sys/resource.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    PAGE = 4 * KIB,
    DEFAULT_DUMP = 8 * KIB,
    DEFAULT_MEMLOCK = 8 * MIB, /* what may be locked besides, for all CPUs, from Linux 5.16 */
    DEFAULT_FREQUENCY = 4000,
    SMALLEST_USEFUL_DUMP = 1024,
    RATE_DIVISOR = 4,
};

static uint64_t number_of(const struct perf_command *command, const char *name, uint64_t otherwise)
{
    const struct perf_option *option = perf_command_find(command, name);
    return (option ? strtoull(option->value, NULL, 10) : 0) ?: otherwise;
}

/* -m takes a number of pages, or a size with a unit. */
static uint64_t buffer_size(const struct perf_command *command)
{
    const struct perf_option *option = perf_command_find(command, "mmap-pages");
    char *unit = NULL;
    uint64_t number = option ? strtoull(option->value, &unit, 10) : 0;
    if (!number || number > UINT32_MAX)
        return DEFAULT_BUFFER;
    static const char units[] = "BKMG";
    const char *found = *unit ? strchr(units, *unit) : NULL;
    return found ? number << (10 * (found - units)) : number * PAGE;
}

/* The usual RLIMIT_MEMLOCK of the recording machine, or this process's if it runs there with less.
 */
static uint64_t lockable_bytes(const struct recording_info *recording)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    if (recorded_on_this_host(&(struct origin){.hostname = recording->hostname}))
        getrlimit(RLIMIT_MEMLOCK, &limit);
    bool is_recent = strverscmp(recording->kernel_release ?: "", "5.16") >= 0;
    return is_recent ? MIN(limit.rlim_cur, DEFAULT_MEMLOCK) : 0;
}

/* perf refuses to start with a larger one, unless the user has CAP_IPC_LOCK. */
static uint64_t largest_buffer_for_anyone(const struct recording_info *recording)
{
    uint64_t extra =
        recording->online_cpus ? lockable_bytes(recording) / recording->online_cpus : 0;
    return perf_buffer_within(DEFAULT_BUFFER + extra);
}

/* Returns whether the buffer could grow towards the size. */
static bool grow_buffer(const struct adviser *adviser, struct perf_command *command,
                        uint64_t wanted)
{
    uint64_t size = DEFAULT_BUFFER;
    while (size < MIN(wanted, largest_buffer_for_anyone(adviser->recording)))
        size *= 2;
    /* Our recorder takes the largest that it can, unless it is given another. */
    if (command->is_ours)
        return perf_command_remove(command, "mmap-pages");
    if (size <= MAX(buffer_size(command), DEFAULT_BUFFER))
        return false;
    perf_command_set(command, "mmap-pages", "%" PRIu64 "M", size / MIB);
    return true;
}

static void lower_rate(struct perf_command *command)
{
    uint64_t frequency =
        number_of(command, "freq", command->is_ours ? OUR_FREQUENCY : DEFAULT_FREQUENCY);
    if (perf_command_find(command, "count"))
        perf_command_set(command, "count", "%" PRIu64,
                         number_of(command, "count", 1) * RATE_DIVISOR);
    else
        perf_command_set(command, "freq", "%" PRIu64, (frequency - 1) / RATE_DIVISOR ?: 1);
}

struct perf_command recorded_command(const struct adviser *adviser)
{
    const struct recording_info *recording = adviser->recording;
    struct perf_command command =
        perf_command_parse(recording->command_line.items, recording->command_line.count);
    uint32_t dump = adviser->summary->forecast.recorded_size;
    if (!command.is_ours && !command.options.count && !command.program.count && dump)
        perf_command_set(&command, "call-graph", "dwarf,%" PRIu32, dump);
    if (!recording->command_line.count)
        array_push(&command.program, "COMMAND");
    return command;
}

bool was_recorded_by_us(const struct adviser *adviser)
{
    struct perf_command command = recorded_command(adviser);
    bool is_ours = command.is_ours;
    perf_command_free(&command);
    return is_ours;
}

void switch_to_our_recorder(struct perf_command *command)
{
    command->is_ours = true;
    perf_command_suit_stream(command);
    perf_command_remove(command, "call-graph");
    perf_command_remove(command, "mmap-pages");
    perf_command_remove(command, "clockid");
}

char *record_again(const struct adviser *adviser, struct perf_command *command)
{
    const struct perf_option *graph = perf_command_find(command, "call-graph");
    if (graph && starts_with(graph->value, "dwarf,")) {
        /* As many samples as the default buffer holds of default dumps. */
        uint64_t dump = MIN(strtoull(graph->value + strlen("dwarf,"), NULL, 10), LARGEST_DUMP);
        grow_buffer(adviser, command, dump * (DEFAULT_BUFFER / DEFAULT_DUMP));
    }
    return perf_command_finish(command);
}

char *with_call_graph(const struct adviser *adviser, const char *mode)
{
    struct perf_command command = recorded_command(adviser);
    perf_command_remove(&command, "-g");
    perf_command_set(&command, "call-graph", "%s", mode);
    return record_again(adviser, &command);
}

#define FRAME_POINTERS                                                                             \
    "record with frame pointers, for which C and C++ need -fno-omit-frame-pointer"

static const struct large_frame *largest_frame(const struct summary *summary, uint64_t above)
{
    const struct large_frame *largest = NULL;
    ARRAY_FOREACH(frame, &summary->large_frames)
        if (frame->frame_size > (largest ? largest->frame_size : above))
            largest = frame;
    return largest;
}

/* Appends a sentence on the largest frame, if that is above the size. */
static void append_largest_frame(struct text *text, const struct summary *summary, uint64_t above)
{
    const struct large_frame *largest = largest_frame(summary, above);
    if (largest)
        text_printf(text, " One frame of %s takes %" PRIu64 " bytes.", largest->function,
                    largest->frame_size);
}

static void advise_on_too_deep(const struct adviser *adviser)
{
    uint64_t count = adviser->summary->forecast.too_deep;
    struct text culprit = {0};
    append_largest_frame(&culprit, adviser->summary, LARGEST_DUMP);
    give_advice(adviser, GAIN_STACKS, count, with_call_graph(adviser, "fp"),
                "No dump size can hold the %" PRIu64 " stack%s deeper than 64 KiB.%s Move data off "
                "the stack, or " FRAME_POINTERS ".",
                count, plural(count), text_string(&culprit));
    array_free(&culprit);
}

static const char *size_change(const struct forecast *forecast)
{
    if (!forecast->samples_won)
        return "A smaller stack dump would do";
    return forecast->is_lower_bound ? "Record a larger stack dump (this size is only a lower bound)"
                                    : "Record a larger stack dump";
}

static void append_share(struct text *text, const struct forecast *forecast,
                         struct forecast_point point)
{
    if (forecast->is_lower_bound)
        text_append_string(text, "at most ");
    else if (forecast_is_range(point))
        text_printf(text, "from %.1f%% to ", point.least_percent);
    text_printf(text, "%.1f%% complete", point.complete_percent);
}

static void append_reason_for_range(struct text *text, const struct summary *summary,
                                    struct forecast_point point)
{
    if (!forecast_is_range(point))
        return;
    text_append_string(text, " " UNTOUCHED_PAGES);
    append_largest_frame(text, summary, PAGE);
}

static void advise_our_recorder(const struct adviser *adviser)
{
    const struct forecast *forecast = &adviser->summary->forecast;
    struct forecast_point largest = forecast->points[FORECAST_SIZES - 1];
    struct text text = {0};
    append_share(&text, forecast, largest);
    text_append_string(&text, ".");
    append_reason_for_range(&text, adviser->summary, largest);
    struct perf_command command = recorded_command(adviser);
    switch_to_our_recorder(&command);
    give_advice(adviser, GAIN_STACKS, forecast->samples_won, record_again(adviser, &command),
                "Let perf-unwind record take the largest stack dump and keep only the call chains: "
                "expect %s",
                text_string(&text));
    array_free(&text);
}

static void advise_other_size(const struct adviser *adviser)
{
    const struct forecast *forecast = &adviser->summary->forecast;
    struct forecast_point next = forecast->recommended;
    struct text text = {0};
    append_share(&text, forecast, next);
    text_printf(&text, " and a file of %s.", size_format(next.file_size).text);
    append_reason_for_range(&text, adviser->summary, next);
    char mode[32];
    snprintf(mode, sizeof mode, "dwarf,%" PRIu32, next.stack_size);
    give_advice(adviser, GAIN_STACKS, forecast->samples_won, with_call_graph(adviser, mode),
                "%s: expect %s", size_change(forecast), text_string(&text));
    array_free(&text);
}

#define STITCHING "Cut stacks can often be completed from other samples."

static void advise_stitching(const struct adviser *adviser)
{
    if (!was_recorded_by_us(adviser)) {
        give_advice(adviser, GAIN_STACKS, 0, unwind_again(adviser, "--stitch "), STITCHING);
        return;
    }
    /*
     * Stitching needs the dumps, so it means recording again. It ranks high if no larger dump would
     * help.
     */
    const struct forecast *forecast = &adviser->summary->forecast;
    struct perf_command command = recorded_command(adviser);
    perf_command_add(&command, "--stitch", NULL);
    give_advice(adviser, GAIN_STACKS, forecast->samples_won ? 0 : forecast->stitchable,
                record_again(adviser, &command), STITCHING);
}

static void advise_on_stack_size(const struct adviser *adviser)
{
    const struct forecast *forecast = &adviser->summary->forecast;
    bool is_wasteful = 4 * forecast->recommended.stack_size <= 3 * forecast->recorded_size;
    if (forecast->samples_won)
        advise_our_recorder(adviser);
    if ((forecast->samples_won || is_wasteful) && !was_recorded_by_us(adviser))
        advise_other_size(adviser);
    if (forecast->too_deep)
        advise_on_too_deep(adviser);
    if (forecast->stitchable && !adviser->summary->was_stitched)
        advise_stitching(adviser);
}

/* Takes p and P out of each run of modifiers: {cycles:Pu,cpu/r1/pp} becomes {cycles:u,cpu/r1/}. */
static const char *without_precision(struct arena *strings, const char *events)
{
    char *result = arena_copy_string(strings, events);
    char *end = result;
    for (size_t modifiers = 0; *events; events++) {
        if (!modifiers || (*events != 'p' && *events != 'P'))
            *end++ = *events;
        else if (modifiers == 1 && end[-1] == ':')
            end--;
        modifiers -= modifiers > 0;
        if (strchr(":/", *events))
            modifiers = modifiers_at(events + 1);
    }
    *end = '\0';
    return result;
}

static void advise_on_skid(const struct adviser *adviser, uint64_t samples)
{
    struct perf_command command = recorded_command(adviser);
    if (!perf_command_find(&command, "event"))
        perf_command_set(&command, "event", "%s", adviser->summary->event);
    ARRAY_FOREACH(option, &command.options)
        if (strcmp(option->name, "event") == 0)
            option->value = without_precision(&command.strings, option->value);
    give_advice(adviser, GAIN_STACKS, samples, record_again(adviser, &command),
                "A precise event, such as perf's default cycles:P, takes the stack later than the "
                "pc. Name an event without :p or :P.");
}

/* Changes the command so that it records the mappings, and says why it did not; NULL if it did. */
static const char *mend_mappings(const struct adviser *adviser, struct perf_command *command)
{
    if (adviser->recording->mappings_timed_out) {
        perf_command_set(command, "proc-map-timeout", "60000");
        return "perf ran out of time while it listed the mappings of a running process. Give it "
               "longer.";
    }
    bool lists_last = perf_command_remove(command, "tail-synthesize");
    if (perf_command_remove(command, "overwrite"))
        return "With --overwrite, later samples replace the records of what was mapped. Leave it "
               "out, or attach with -p to a process that outlives the recording.";
    if (lists_last)
        return "With --tail-synthesize, perf misses the mappings of a process that ends first. "
               "Leave it out.";
    if (perf_command_remove(command, "synth"))
        return "With --synth, perf may not list the mappings of running processes. Leave it out.";
    return NULL;
}

/* Returns how many of the samples it could not explain. */
static uint64_t advise_on_unmapped(const struct adviser *adviser, uint64_t samples)
{
    struct perf_command command = recorded_command(adviser);
    const char *cause = samples ? mend_mappings(adviser, &command) : NULL;
    if (!cause) {
        perf_command_free(&command);
        return samples;
    }
    give_advice(adviser, GAIN_STACKS, samples, record_again(adviser, &command), "%s", cause);
    return 0;
}

static void advise_on_losses(const struct adviser *adviser, uint64_t samples)
{
    struct perf_command command = recorded_command(adviser);
    bool grew = grow_buffer(adviser, &command, UINT64_MAX);
    /* A buffer bridges pauses; it cannot make up for a disk that is too slow throughout. */
    bool slows = !grew || adviser->summary->lost_samples > adviser->summary->sample_records;
    /* Switches come at their own rate, and every one is needed. */
    uint32_t smaller_dump = adviser->summary->forecast.recorded_size / RATE_DIVISOR;
    bool shrinks = smaller_dump >= SMALLEST_USEFUL_DUMP &&
                   adviser->summary->switch_samples > adviser->summary->sample_records / 2;
    if (slows && shrinks)
        perf_command_set(&command, "call-graph", "dwarf,%" PRIu32, (smaller_dump + 7) / 8 * 8);
    else if (slows)
        lower_rate(&command);
    const char *slower = shrinks ? "Each switch costs a stack dump, so make those smaller."
                         : command.is_ours
                             ? "Sample less often."
                             : "Sample less often; only root can have a buffer larger than this.";
    give_advice(adviser, GAIN_STACKS, samples, record_again(adviser, &command),
                "perf could not keep up. %s%s%s", grew ? "Give it a larger buffer." : "",
                grew && slows ? " " : "", slows ? slower : "");
}

static void advise_on_throttling(const struct adviser *adviser)
{
    struct perf_command command = recorded_command(adviser);
    lower_rate(&command);
    give_advice(adviser, GAIN_STACKS, adviser->summary->throttled_samples,
                record_again(adviser, &command),
                "The kernel throttled sampling. Sample less often, or raise "
                "kernel.perf_event_max_sample_rate.");
}

static void advise_on_outcomes(const struct adviser *adviser)
{
    const struct summary *summary = adviser->summary;
    const uint64_t *outcomes = summary->counts.outcomes;
    if (outcomes[OUTCOME_RECORDED_CHAIN] && !summary->forecast.recorded_size &&
        !summary->unsupported_cpu)
        give_advice(adviser, GAIN_STACKS, outcomes[OUTCOME_RECORDED_CHAIN],
                    with_call_graph(adviser, "dwarf"),
                    "The recording has no stack dumps, so these are the chains that perf stored. "
                    "To unwind, record with dumps.");
    if (outcomes[OUTCOME_STACK_UNREADABLE])
        give_advice(adviser, GAIN_STACKS, outcomes[OUTCOME_STACK_UNREADABLE], NULL,
                    UNTOUCHED_PAGES " Compile the function that has the frame with "
                                    "-fstack-clash-protection, which touches each page; assembly "
                                    "must do so itself.");
    if (outcomes[OUTCOME_BELOW_STACK])
        give_advice(
            adviser, GAIN_STACKS, outcomes[OUTCOME_BELOW_STACK], NULL,
            "Leaf functions saved registers in the red zone, which perf does not copy. Compile "
            "them with -mno-red-zone; assembly, such as OpenSSL's, is not changed by that.");
    if (outcomes[OUTCOME_OTHER_STACK])
        give_advice(adviser, GAIN_STACKS, outcomes[OUTCOME_OTHER_STACK],
                    with_call_graph(adviser, "fp"),
                    "A dump holds one stack, so no size reaches the callers of a fiber, or of a "
                    "handler on a signal stack. It may help to " FRAME_POINTERS ".");
    if (outcomes[OUTCOME_SKID])
        advise_on_skid(adviser, outcomes[OUTCOME_SKID]);
}

void advise_on_recording(const struct adviser *adviser)
{
    const struct summary *summary = adviser->summary;
    advise_on_outcomes(adviser);
    uint64_t unmapped = advise_on_unmapped(adviser, summary->counts.outcomes[OUTCOME_UNMAPPED_PC]);
    if (summary->lost_samples)
        advise_on_losses(adviser, add_saturating(summary->lost_samples, unmapped));
    if (summary->throttles)
        advise_on_throttling(adviser);
    if (summary->forecast.recorded_size)
        advise_on_stack_size(adviser);
}
