#include "stats/adviser.h"

#include "base/numbers.h"

static struct advice *find_alike(const struct summary *summary, const struct advice *added)
{
    ARRAY_FOREACH(advice, &summary->advice)
        if (advice->format == added->format && advice->gain == added->gain &&
            strcmp(advice->command ?: "", added->command ?: "") == 0)
            return advice;
    return NULL;
}

void give_advice(const struct adviser *adviser, enum gain gain, uint64_t samples, char *command,
                 const char *format, ...)
{
    struct summary *summary = adviser->summary;
    struct advice added = {.command = command, .samples = samples, .gain = gain, .format = format};
    struct advice *alike = find_alike(summary, &added);
    if (alike) {
        /* One sample can lack the names of several files. */
        alike->samples =
            gain == GAIN_NAMES ? MAX(alike->samples, samples) : alike->samples + samples;
        alike->more_files++;
    } else {
        struct text text = {0};
        va_list arguments;
        va_start(arguments, format);
        text_vprintf(&text, format, arguments);
        va_end(arguments);
        added.text = summary_keep(summary, text_string(&text));
        added.command = command ? summary_keep(summary, command) : NULL;
        array_push(&summary->advice, added);
        array_free(&text);
    }
    free(command);
}

char *unwind_again(const struct adviser *adviser, const char *options)
{
    return format_string("perf-unwind %s%s", options, adviser->summary->arguments);
}
