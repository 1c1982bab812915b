#include "formats/script_header.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <time.h>

static void append_fact(struct text *text, const char *label, const char *value)
{
    if (!value)
        return;
    text_printf(text, "# %s : ", label);
    text_append_printable_string(text, value);
    text_append_string(text, "\n");
}

static void append_machine(struct text *text, const struct recording_info *info)
{
    append_fact(text, "hostname", info->hostname);
    append_fact(text, "os release", info->kernel_release);
    append_fact(text, "perf version", info->perf_version);
    append_fact(text, "arch", info->architecture);
    if (info->online_cpus)
        text_printf(text, "# nrcpus online : %" PRIu32 "\n# nrcpus avail : %" PRIu32 "\n",
                    info->online_cpus, info->available_cpus);
    append_fact(text, "cpudesc", info->cpu_description);
    append_fact(text, "cpuid", info->cpu_id);
    if (info->memory_kilobytes)
        text_printf(text, "# total memory : %" PRIu64 " kB\n", info->memory_kilobytes);
}

static void append_time(struct text *text, const char *which, uint64_t time)
{
    text_printf(text, "# time of %s sample : %" PRIu64 ".%06" PRIu64 "\n", which,
                time / NANOSECONDS_PER_SECOND, time % NANOSECONDS_PER_SECOND / 1000);
}

void append_script_header(struct text *text, const struct recording_info *info)
{
    text_append_string(text, "# ========\n");
    char date[64];
    if (info->written_at && ctime_r(&(time_t){info->written_at / NANOSECONDS_PER_SECOND}, date))
        text_printf(text, "# captured on    : %s", date);
    append_machine(text, info);
    if (info->command_line.count) {
        text_append_string(text, "# cmdline : ");
        ARRAY_FOREACH(word, &info->command_line) {
            text_append_printable_string(text, *word);
            text_append_string(text, " ");
        }
        text_append_string(text, "\n");
    }
    ARRAY_FOREACH(event, &info->events) {
        text_append_string(text, "# event : name = ");
        text_append_printable_string(text, event->name);
        text_append_string(text, ", \n");
    }
    if (info->last_sample_time) {
        append_time(text, "first", info->first_sample_time);
        append_time(text, "last", info->last_sample_time);
        text_printf(text, "# sample duration : %10.3f ms\n",
                    (double)(info->last_sample_time - info->first_sample_time) / 1e6);
    }
    text_append_string(text, "# ========\n#\n");
}
