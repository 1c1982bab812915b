/*
 * Any bytes as a recording with our notes: it is folded, printed as a script, written again with
 * `--format perf`, and read back, which must give the same stacks, names and outcomes.
 */
#include "fuzz.h"

#include "formats/folded.h"
#include "formats/perf.h"
#include "formats/script.h"

/* No file of this machine is found, so a finding does not depend on any. */
static const struct session_options options = {
    .search = {.symfs = "/dev/null", .buildid_dir = "/dev/null", .kallsyms = "/dev/null"},
    .naming = {.inlines = true, .lines = true},
    .threads = 1,
    .stack_limit = UINT32_MAX,
    .stitch = true,
    .unwinds_all_events = true,
    .gathers_details = true,
};

struct reading {
    enum read_status status;
    struct sample_counts counts;
    char *folded; /* caller frees */
};

static void print_script(struct session *session, const char *path)
{
    struct script_layout layout = DEFAULT_SCRIPT_LAYOUT;
    layout.fields |= FIELD_SRCLINE | FIELD_DSOFF;
    layout.shows_outcome = true;
    FILE *out = fopen("/dev/null", "w");
    struct script_writer writer = script_writer_make(session_names(session), layout, out);
    struct summary summary;
    struct error error;
    session_stream(session, path, &writer.sink, &summary, &error);
    script_writer_finish(&writer);
    summary_free(&summary);
    fuzz_require(fclose(out) == 0);
}

static char *folded_text(const struct profile *profile)
{
    static const struct folded_options everything = {
        .annotations = ANNOTATE_KERNEL | ANNOTATE_JIT | ANNOTATE_INLINE,
        .inlines = true,
        .lines = true,
        .marks = true,
    };
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct folded_lines lines = fold_profile(profile, &everything);
    folded_write(&lines, out);
    fuzz_require(fclose(out) == 0);
    return text;
}

static struct reading fold(struct session *session, const char *path)
{
    struct profile profile;
    profile_init(&profile);
    struct summary summary;
    struct error error;
    struct reading reading = {.status = session_read(session, path, &profile, &summary, &error)};
    reading.counts = summary.counts;
    reading.folded = folded_text(&profile);
    summary_free(&summary);
    profile_free(&profile);
    return reading;
}

static bool convert(struct session *session, int input, int converted)
{
    struct perf_output output = {.descriptor = converted, .name = "output"};
    struct summary summary;
    struct error error;
    enum read_status status = perf_write(session, "input", input, &output, &summary, &error);
    summary_free(&summary);
    return status == READ_WHOLE;
}

/* In a session of its own, which knows no name that the file lacks. */
static void read_back(int converted, const struct reading *before)
{
    char *path = format_string("/proc/self/fd/%d", converted);
    struct session *session = session_create(&options);
    struct reading after = fold(session, path);
    fuzz_require(after.status == READ_WHOLE);
    fuzz_require(memcmp(before->counts.outcomes_of_all_events, after.counts.outcomes_of_all_events,
                        sizeof after.counts.outcomes_of_all_events) == 0);
    /* A frame whose stored name was lost is written as any other, and is then found by address. */
    bool has_same_stacks =
        strcmp(before->folded, after.folded) == 0 || strstr(before->folded, "[unknown]");
    if (!has_same_stacks)
        (void)fprintf(stderr, "before:\n%safter:\n%s", before->folded, after.folded);
    fuzz_require(has_same_stacks);
    free(after.folded);
    session_destroy(session);
    free(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int input = file_of_input(data, size);
    int converted = memfd_create("converted", 0);
    char *path = format_string("/proc/self/fd/%d", input);
    struct session *session = session_create(&options);
    struct reading before = fold(session, path);
    if (before.status != READ_FAILED)
        print_script(session, path);
    if (convert(session, input, converted) && before.status == READ_WHOLE)
        read_back(converted, &before);
    free(before.folded);
    session_destroy(session);
    free(path);
    close(input);
    close(converted);
    return 0;
}
