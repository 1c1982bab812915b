#include "profile/advice.h"

#include "base/numbers.h"

#include <inttypes.h>

/* Takes both strings; `command` may be NULL. */
static void add(struct summary *summary, uint64_t samples, char *text, char *command)
{
    array_push(&summary->advice,
               (struct advice){summary_keep(summary, text),
                               command ? summary_keep(summary, command) : NULL, samples, false});
    free(text);
    free(command);
}

static void add_for_names(struct summary *summary, uint64_t samples, char *text, char *command)
{
    add(summary, samples, text, command);
    array_last(&summary->advice)->wins_names = true;
}

/* The same run again; `option` is empty or ends in a space. */
static char *rerun_command(const struct summary *summary, const char *option)
{
    return format_string("perf-unwind %s%s", option, summary->arguments);
}

static char *debug_package_command(const char *path)
{
    struct text word = {0};
    text_append_shell_word(&word, path);
    char *command = format_string("apt install $(find-dbgsym-packages %s)", text_string(&word));
    array_free(&word);
    return command;
}

static char *frame_pointer_command(void)
{
    return copy_string("perf record --call-graph fp   # on a build with -fno-omit-frame-pointer");
}

static void advise_on_too_deep(struct summary *summary)
{
    const struct large_frame *largest = NULL;
    ARRAY_FOREACH(frame, &summary->large_frames)
        if (frame->frame_size > (largest ? largest->frame_size : LARGEST_DUMP))
            largest = frame;
    uint64_t count = summary->forecast.too_deep;
    char *remedy = largest ? format_string("One frame of %s takes %" PRIu64 " bytes: move its data "
                                           "off the stack, or use frame pointers.",
                                           largest->function, largest->frame_size)
                           : copy_string("Frame pointers need no dump.");
    add(summary, count,
        format_string("No dump size can hold the %" PRIu64 " stack%s deeper than 64 KiB. %s", count,
                      plural(count), remedy),
        frame_pointer_command());
    free(remedy);
}

static const char *size_change(const struct forecast *forecast)
{
    if (!forecast->samples_won)
        return "A smaller stack dump would do";
    return forecast->is_lower_bound ? "Record a larger stack dump (this size is only a lower bound)"
                                    : "Record a larger stack dump";
}

static void advise_on_stack_size(struct summary *summary)
{
    const struct forecast *forecast = &summary->forecast;
    struct forecast_point next = forecast->recommended;
    if (forecast->samples_won || 4 * next.stack_size <= 3 * forecast->recorded_size)
        add(summary, forecast->samples_won,
            format_string("%s: expect %s%.1f%% complete and a file of %s.", size_change(forecast),
                          forecast->is_lower_bound ? "at most " : "", next.complete_percent,
                          size_format(next.file_size).text),
            format_string("perf record --call-graph dwarf,%" PRIu32, next.stack_size));
    if (forecast->too_deep)
        advise_on_too_deep(summary);
    /* It wins nothing for certain, so it ranks below what does. */
    if (forecast->stitchable && !summary->was_stitched)
        add(summary, 0, copy_string("Cut stacks can often be completed from other samples."),
            rerun_command(summary, "--stitch "));
}

static void advise_on_absent_file(struct summary *summary, const struct troubled_file *file)
{
    static const char *const problems[] = {
        [IMAGE_MISSING] = "was not found",
        [IMAGE_MISMATCH] = "is not the build that was recorded",
        [IMAGE_BROKEN] = "is not a readable ELF file",
    };
    size_t length = length_without_suffix(file->path, DELETED_SUFFIX);
    bool is_vdso = strcmp(file->path, "[vdso]") == 0;
    char *text =
        is_vdso
            ? copy_string("The vdso was not found. Copy the recording machine's ~/.debug to DIR.")
            : format_string("%s %s. Put the recorded build at %s%.*s, or record again.", file->path,
                            problems[file->state], summary->symfs ?: "DIR", (int)length,
                            file->path);
    const char *symfs_option = summary->symfs ? "" : "--symfs DIR ";
    char *command = rerun_command(summary, is_vdso ? "--buildid-dir DIR " : symfs_option);
    if (truncated_count(file->cut))
        add(summary, truncated_count(file->cut), text, command);
    else
        add_for_names(summary, file->unnamed_samples, text, command);
}

static void advise_on_jit(struct summary *summary, const struct troubled_file *file)
{
    if (truncated_count(file->cut))
        add(summary, truncated_count(file->cut),
            format_string("The JIT code of %s keeps no frame pointers. Turn them on in its "
                          "runtime; this is Java's flag.",
                          file->path),
            copy_string("java -XX:+PreserveFramePointer"));
    if (file->unnamed_samples)
        add_for_names(
            summary, file->unnamed_samples,
            format_string("JIT code has no names in %s; have the runtime write them (node "
                          "--perf-basic-prof, java -XX:+UnlockDiagnosticVMOptions "
                          "-XX:+DumpPerfMapAtExit).",
                          file->path),
            NULL);
}

static void advise_on_present_file(struct summary *summary, const struct troubled_file *file)
{
    if (truncated_count(file->cut))
        add(summary, truncated_count(file->cut),
            format_string("%s has code without usable unwind data. Rebuild it with this flag, and "
                          "give its assembly .cfi directives.",
                          file->path),
            copy_string("CFLAGS=-fasynchronous-unwind-tables"));
    if (!file->unnamed_samples || file->path[0] == '[')
        return;
    bool is_packaged = (starts_with(file->path, "/usr/") || starts_with(file->path, "/lib")) &&
                       !starts_with(file->path, "/usr/local/");
    if (is_packaged)
        add_for_names(
            summary, file->unnamed_samples,
            format_string("%s lacks symbols. Install its debug package, or use --debuginfod.",
                          file->path),
            debug_package_command(file->path));
    else
        add_for_names(
            summary, file->unnamed_samples,
            format_string("%s lacks symbols. Put its unstripped copy or debug file in DIR.",
                          file->path),
            rerun_command(summary, "--debug-dir DIR "));
}

static void advise_on_recording(struct summary *summary)
{
    uint64_t recorded_chains = summary->counts.outcomes[OUTCOME_RECORDED_CHAIN];
    if (recorded_chains && !summary->forecast.recorded_size && !summary->unsupported_cpu)
        add(summary, recorded_chains,
            copy_string("The recording has no stack dumps, so these are the chains that perf "
                        "stored. To unwind, record with dumps."),
            copy_string("perf record --call-graph dwarf"));
    if (summary->counts.outcomes[OUTCOME_STACK_UNREADABLE])
        add(summary, summary->counts.outcomes[OUTCOME_STACK_UNREADABLE],
            copy_string("The kernel stops copying a stack at a page that was never touched, as in "
                        "a large unused buffer. This flag touches each page."),
            copy_string("CFLAGS=-fstack-clash-protection"));
    if (summary->counts.outcomes[OUTCOME_BELOW_STACK])
        add(summary, summary->counts.outcomes[OUTCOME_BELOW_STACK],
            copy_string("Leaf functions saved registers under sp, where perf does not copy. This "
                        "flag keeps them above it."),
            copy_string("CFLAGS=-mno-red-zone"));
    if (summary->counts.outcomes[OUTCOME_OTHER_STACK])
        add(summary, summary->counts.outcomes[OUTCOME_OTHER_STACK],
            copy_string(
                "A dump holds one stack, so no size reaches the callers of a fiber, or of a "
                "handler on a signal stack. Frame pointers can lead there."),
            frame_pointer_command());
    if (summary->counts.outcomes[OUTCOME_SKID])
        add(summary, summary->counts.outcomes[OUTCOME_SKID],
            copy_string("A precise event, such as perf's default cycles:P, takes the stack later "
                        "than the pc. Name an event without :p or :P."),
            copy_string("perf record -e cycles --call-graph dwarf"));
    if (summary->lost_samples)
        add(summary, summary->lost_samples,
            copy_string("perf could not keep up. Give it a larger buffer, or sample less often."),
            copy_string("perf record -m 64M"));
    if (summary->throttles)
        add(summary, summary->throttled_samples,
            copy_string("The kernel throttled sampling. Sample less often, or raise "
                        "kernel.perf_event_max_sample_rate."),
            copy_string("perf record -F 999"));
}

static int compare_advice(const void *left, const void *right)
{
    const struct advice *a = left;
    const struct advice *b = right;
    if (a->samples && b->samples && a->wins_names != b->wins_names)
        return COMPARE(a->wins_names, b->wins_names);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : strcmp(a->text, b->text);
}

void advise(struct summary *summary)
{
    advise_on_recording(summary);
    if (summary->forecast.recorded_size)
        advise_on_stack_size(summary);
    ARRAY_FOREACH(file, &summary->files) {
        if (file->is_jit)
            advise_on_jit(summary, file);
        else if (file->state == IMAGE_USABLE)
            advise_on_present_file(summary, file);
        else
            advise_on_absent_file(summary, file);
    }
    array_sort(&summary->advice, compare_advice);
}
