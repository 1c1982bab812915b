#include "formats/difffolded.h"

#include "profile/spelling.h"

#include <math.h>

/* By node. */
static long double *mean_baseline(const struct comparison *comparison, bool normalize)
{
    const struct call_tree *tree = &comparison->tree;
    const struct measured_run *runs = comparison->runs;
    long double *means = allocate(tree->nodes.count, sizeof *means);
    for (size_t run = 0; run < comparison->baselines; run++) {
        long double scale = 1.0L / comparison->baselines;
        if (normalize)
            scale *= (long double)runs[comparison->baselines].weight / runs[run].weight;
        const uint32_t *node = tree->sources.items[run].stack_nodes;
        ARRAY_FOREACH(stack, &runs[run].profile->stacks)
            means[*node++] += stack_weight(stack, runs[run].by_samples) * scale;
    }
    return means;
}

static void append_frame(struct text *line, const struct call_tree *tree,
                         const struct call_node *node)
{
    text_append_string(line, node->parent ? ";" : "");
    text_append_string(line, node->role == NODE_MARKER ? MARKER_PREFIX : "");
    text_append_string(line, tree->names.items[node->name]);
    text_append_string(line, node->role == NODE_MARKER ? "]" : "");
    text_append_string(line, node->role == NODE_BORROWED ? "_[s]" : "");
}

void difffolded_write(const struct comparison *comparison, bool normalize, FILE *out)
{
    const struct call_tree *tree = &comparison->tree;
    size_t new_run = comparison->baselines;
    long double *base = mean_baseline(comparison, normalize);
    uint64_t *now = call_tree_weigh(tree, new_run, comparison->runs[new_run].by_samples);
    size_t *lengths = allocate(tree->nodes.count, sizeof *lengths);
    struct text line = {0};
    for (size_t i = 1; i < tree->nodes.count; i++) {
        line.count = lengths[tree->nodes.items[i].parent];
        append_frame(&line, tree, &tree->nodes.items[i]);
        lengths[i] = line.count;
        if (base[i] > 0 || now[i]) {
            /* A small count is rounded up to 1, since 0 would make the stack look new. */
            text_printf(&line, " %.0Lf ", base[i] > 0 ? fmaxl(base[i], 1) : 0);
            text_append_number(&line, now[i], 10, 0, ' ');
            text_append_string(&line, "\n");
            fwrite(line.items, 1, line.count, out);
        }
    }
    array_free(&line);
    free(lengths);
    free(now);
    free(base);
}
