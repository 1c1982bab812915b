#include "report/html.h"

#include "base/text.h"
#include "profile/ranking.h"
#include "profile/spelling.h"
#include "report/diff_report.h"
#include "report/page_text.h"

/* page/tree.js decodes what is encoded here, and describes the encoding. */
enum {
    DIGIT_BITS = 5,
    HAS_MORE_DIGITS = 1 << DIGIT_BITS,
    LONGEST_NUMBER = 13,

    HAS_WEIGHTS = 1 << 2,
    HAS_CHILDREN = 1 << 3,
    IS_LAST_CHILD = 1 << 4,
    NAME_SHIFT = 5,
};

/* One graph: a tree, and one weight by node for a profile or two for a comparison. */
struct graph {
    const struct call_tree *tree;
    uint64_t *const *weights;
    size_t sides;
};

static void append_number(struct text *text, uint64_t value)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    array_reserve(text, LONGEST_NUMBER);
    char *next = text->items + text->count;
    for (; value >= HAS_MORE_DIGITS; value >>= DIGIT_BITS)
        *next++ = digits[HAS_MORE_DIGITS | value % HAS_MORE_DIGITS];
    *next++ = digits[value];
    text->count = (size_t)(next - text->items);
}

static void write_nodes(const struct graph *graph, FILE *out)
{
    const struct call_node *nodes = graph->tree->nodes.items;
    struct text text = {0};
    for (size_t i = 0; i < graph->tree->nodes.count; i++) {
        bool has_weights = graph->weights[0][i] || graph->weights[graph->sides - 1][i];
        uint64_t head = (uint64_t)nodes[i].name << NAME_SHIFT | nodes[i].role;
        head |= has_weights ? HAS_WEIGHTS : 0;
        head |= nodes[i].end > i + 1 ? HAS_CHILDREN : 0;
        head |= nodes[i].end == nodes[nodes[i].parent].end ? IS_LAST_CHILD : 0;
        append_number(&text, head);
        for (size_t side = 0; has_weights && side < graph->sides; side++)
            append_number(&text, graph->weights[side][i]);
    }
    fwrite(text.items, 1, text.count, out);
    array_free(&text);
}

/* A name to a line, after a digit for its kind of code. Names are printable, so hold no newline. */
static void write_names(const struct call_tree *tree, FILE *out)
{
    struct text text = {0};
    for (size_t name = 0; name < tree->names.count; name++) {
        text_append_number(&text, tree->name_uses[name] & 0xf, 16, 1, '0');
        /* A tab stands for '<', which alone could end the element. */
        size_t start = text.count;
        text_append_string(&text, tree->names.items[name]);
        for (size_t i = start; i < text.count; i++)
            text.items[i] = (char)(text.items[i] == '<' ? '\t' : text.items[i]);
        text_append_string(&text, "\n");
    }
    fwrite(text.items, 1, text.count, out);
    array_free(&text);
}

/* Takes the reference. The writer that it returns can add to the facts. */
static struct json_writer begin_page(json_t *facts, FILE *out)
{
    fputs(PAGE_MARKUP "<style>\n" PAGE_STYLE "</style>\n", out);
    fputs("<script type=\"application/json\" id=\"facts\">", out);
    struct json_writer writer = {.out = out, .style = STYLE_PAGE};
    json_open(&writer, NULL, '{');
    json_put_members(&writer, facts);
    return writer;
}

static void end_page(struct json_writer *facts, const struct graph *graph)
{
    json_put(facts, "nodes", count_to_json(graph->tree->nodes.count));
    json_close(facts, '}');
    FILE *out = facts->out;
    fputs("</script>\n<script type=\"text/plain\" id=\"names\">", out);
    write_names(graph->tree, out);
    fputs("</script>\n<script type=\"text/plain\" id=\"nodes\">", out);
    write_nodes(graph, out);
    fputs("</script>\n<script>\n" PAGE_SCRIPTS "</script>\n", out);
}

static json_t *outcomes_to_json(const struct measured_run *run)
{
    json_t *outcomes = json_array();
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        if (run->outcomes[outcome])
            json_array_append_new(outcomes, json_pack("{s:s, s:s, s:b, s:b, s:o}", "name",
                                                      outcome_name(outcome), "meaning",
                                                      outcome_meaning(outcome), "cut",
                                                      outcome_is_truncation(outcome), "unwindable",
                                                      outcome != OUTCOME_KERNEL_ONLY, "count",
                                                      count_to_json(run->outcomes[outcome])));
    return outcomes;
}

static json_t *advice_of(const struct summary *summary)
{
    json_t *items = advice_to_json(summary, summary->advice_shown);
    size_t rest = summary->advice.count - summary->advice_shown;
    if (rest)
        json_array_append_new(
            items,
            json_pack(
                "{s:o}", "text",
                json_sprintf("`perf-unwind stats --json` lists %zu more, which would help less.",
                             rest)));
    return items;
}

static json_t *summary_to_json(const struct summary *summary)
{
    return json_pack("{s:s, s:o, s:o, s:o}", "path", summary->path, "recorded",
                     count_to_json(summary->forecast.recorded_size), "forecast",
                     forecast_to_json(&summary->forecast), "advice", advice_of(summary));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The tree has a name for every function of its profiles. */
static size_t name_of(const struct call_tree *tree, const char *function)
{
    struct text text = {0};
    text_append_string(&text, function);
    spell_frame(&text, 0);
    const char *spelling = text_string(&text);
    const char **found =
        bsearch(&spelling, tree->names.items, tree->names.count, sizeof spelling, compare_names);
    array_free(&text);
    return (size_t)(found - tree->names.items);
}

/* The lines on which samples fell. A row has a name, an index into the files, a line and a weight.
 */
static json_t *lines_to_json(const struct call_tree *tree, const struct measured_run *run)
{
    json_t *files = json_array();
    json_t *rows = json_array();
    struct interner known_files = {0};
    struct ranking ranking = ranking_make(run->profile, BY_LINE, run->by_samples);
    ARRAY_FOREACH(rank, &ranking.rows) {
        const struct rank_subject *subject = &rank->subject;
        if (!rank->self || !subject->line)
            continue;
        const char *path = profile_string(run->profile, subject->file);
        uint32_t file = intern_string(&known_files, path);
        if (file == json_array_size(files))
            json_array_append_new(files, json_string(path));
        size_t name = name_of(tree, profile_string(run->profile, subject->function));
        json_array_append_new(rows,
                              json_pack("[o, o, o, o]", count_to_json(name), count_to_json(file),
                                        count_to_json(subject->line), count_to_json(rank->self)));
    }
    array_free(&ranking.rows);
    interner_free(&known_files);
    return json_pack("{s:o, s:o}", "files", files, "rows", rows);
}

static json_t *facts_of(const struct call_tree *tree, const struct measured_run *run,
                        const struct summary *summaries, size_t count)
{
    const struct profile *profile = run->profile;
    json_t *recordings = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(recordings, summary_to_json(&summaries[i]));
    return json_pack("{s:s, s:s, s:b, s:o, s:o?, s:o?, s:o, s:o, s:o, s:o}", "title", run->path,
                     "event", profile_string(profile, profile->event), "weighsTime",
                     run_weighs_time(run), "weight", count_to_json(run->weight), "samples",
                     profile->has_sample_counts ? count_to_json(run->samples) : NULL, "lost",
                     profile->has_lost_count ? count_to_json(profile->lost_samples) : NULL,
                     "duration", count_to_json(profile->duration), "outcomes",
                     outcomes_to_json(run), "recordings", recordings, "lines",
                     lines_to_json(tree, run));
}

void html_write(const struct measured_run *run, const struct summary *summaries,
                size_t summary_count, FILE *out)
{
    struct call_tree tree;
    call_tree_build(&tree, run->profile);
    uint64_t *weights = call_tree_weigh(&tree, 0, run->by_samples);
    struct json_writer facts = begin_page(facts_of(&tree, run, summaries, summary_count), out);
    end_page(&facts, &(struct graph){&tree, &weights, 1});
    free(weights);
    call_tree_free(&tree);
}

/* The kinds of finding, and for each measure a string with every name's kind as a digit. */
static json_t *findings_to_json(const struct comparison *comparison)
{
    json_t *kinds = json_array();
    for (enum finding finding = 0; finding <= FINDING_REAL; finding++)
        json_array_append_new(kinds, json_pack("{s:s, s:s}", "name", finding_name(finding),
                                               "meaning", finding_meaning(finding)));
    json_t *findings = json_pack("{s:o}", "kinds", kinds);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        struct text digits = {0};
        for (size_t name = 0; name < comparison->tree.names.count; name++)
            text_append_number(&digits, comparison->functions[name].by[measure].finding, 16, 1,
                               '0');
        json_object_set_new(findings, measure_name(measure), json_string(text_string(&digits)));
        array_free(&digits);
    }
    return findings;
}

void html_write_diff(const struct comparison *comparison, const struct diff *diff,
                     const struct summary *summaries, size_t summary_count, FILE *out)
{
    const struct measured_run *run = &comparison->runs[comparison->baselines];
    struct json_writer facts =
        begin_page(facts_of(&comparison->tree, run, summaries, summary_count), out);
    diff_put_json(&facts, "diff", diff);
    json_put(&facts, "findings", findings_to_json(comparison));
    double whole = comparison->options.absolute ? comparison->whole : 100;
    json_put_real(&facts, "nodeUnit", whole * NODE_WEIGHT_UNIT);
    end_page(&facts, &(struct graph){&comparison->tree, comparison->self_weights, SIDE_COUNT});
}
