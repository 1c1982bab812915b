#include "stats/advice.h"

#include "base/numbers.h"
#include "stats/adviser.h"

enum {
    MOST_ITEMS_SHOWN = 5,
};

/* Advice with no certain gain ranks after that for many samples, and before that for few. */
static int rank(const struct advice *advice)
{
    if (advice->is_minor)
        return GAIN_COUNT + 1 + (int)advice->gain;
    return advice->samples ? (int)advice->gain : GAIN_COUNT;
}

static bool offers_our_recorder(const struct advice *advice)
{
    return advice->command && starts_with(advice->command, "perf-unwind record");
}

static int compare_advice(const void *left, const void *right)
{
    const struct advice *a = left;
    const struct advice *b = right;
    if (rank(a) != rank(b))
        return COMPARE(rank(a), rank(b));
    if (a->samples != b->samples)
        return COMPARE(b->samples, a->samples);
    return COMPARE(offers_our_recorder(b), offers_our_recorder(a)) ?: strcmp(a->text, b->text);
}

static void put_in_order(struct summary *summary)
{
    ARRAY_FOREACH(advice, &summary->advice) {
        advice->is_minor = advice->samples && is_minor_share(summary, advice->samples);
        if (!advice->more_files)
            continue;
        char *text = format_string("%s The same goes for %zu more file%s.", advice->text,
                                   advice->more_files, plural(advice->more_files));
        advice->text = summary_keep(summary, text);
        free(text);
    }
    array_sort(&summary->advice, compare_advice);
    for (size_t i = 0; i < MIN(summary->advice.count, MOST_ITEMS_SHOWN); i++)
        summary->advice_shown += i == 0 || !summary->advice.items[i].is_minor;
}

void advise(struct summary *summary, const struct recording_info *recording)
{
    const struct adviser adviser = {summary, recording};
    advise_on_recording(&adviser);
    advise_on_interpreter(&adviser);
    ARRAY_FOREACH(file, &summary->files)
        (file->is_jit ? advise_on_runtime_code : advise_on_file)(&adviser, file);
    put_in_order(summary);
}
