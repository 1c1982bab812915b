/*
 * Any bytes as a recording with our notes: it is folded, written again with `--format perf`, and
 * read back, which must give the same outcomes.
 */
#include "fuzz.h"

#include "formats/perf.h"

#include <sys/mman.h>
#include <unistd.h>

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

static enum read_status fold(struct session *session, int file, struct sample_counts *counts)
{
    char *path = format_string("/proc/self/fd/%d", file);
    struct profile profile;
    profile_init(&profile);
    struct summary summary;
    struct error error;
    enum read_status status = session_read(session, path, &profile, &summary, &error);
    *counts = summary.counts;
    summary_free(&summary);
    profile_free(&profile);
    free(path);
    return status;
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int input = memfd_create("input", 0);
    int converted = memfd_create("converted", 0);
    fuzz_require(pwrite(input, data, size, 0) == (ssize_t)size);
    struct session *session = session_create(&options);
    struct sample_counts before;
    struct sample_counts after;
    bool is_whole = fold(session, input, &before) == READ_WHOLE;
    if (convert(session, input, converted) && is_whole) {
        fuzz_require(fold(session, converted, &after) == READ_WHOLE);
        fuzz_require(memcmp(before.outcomes_of_all_events, after.outcomes_of_all_events,
                            sizeof before.outcomes_of_all_events) == 0);
    }
    session_destroy(session);
    close(input);
    close(converted);
    return 0;
}
