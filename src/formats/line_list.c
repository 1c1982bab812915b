#include "formats/line_list.h"

#include "base/numbers.h"
#include "base/parallel.h"

/* The lines of the profile's own stacks, or of one of its parts. */
struct share {
    const struct profile *stacks;
    struct tree lines;
    uint32_t *ends; /* by stack, the node of its last word */
    struct line_list list;
    char gap[CACHE_LINE];
};

struct listing {
    struct line_source source;
    ARRAY(struct share) shares;
    uint32_t *ranks; /* by label */
    size_t label_count;
    size_t merge_distance;
};

static void rank_labels(struct listing *listing)
{
    struct bytes *texts = allocate(listing->label_count, sizeof *texts);
    for (uint32_t label = 0; label < listing->label_count; label++)
        texts[label] = label_text(listing->source.words, label);
    listing->ranks = bytewise_ranks(texts, listing->label_count);
    free(texts);
}

static void grow_lines(const struct listing *listing, struct share *share)
{
    tree_init(&share->lines);
    share->ends = project_stacks(share->stacks, listing->source.projection, &share->lines);
    for (size_t i = 0; i < share->stacks->stacks.count; i++) {
        struct tree_node end = share->lines.nodes.items[share->ends[i]];
        share->ends[i] = tree_child(&share->lines, end.parent, end.label + 1);
    }
}

static void grow_or_rank(void *context, size_t job)
{
    struct listing *listing = context;
    if (job < listing->shares.count)
        grow_lines(listing, &listing->shares.items[job]);
    else
        rank_labels(listing);
}

static void list_share(void *context, size_t index)
{
    const struct listing *listing = context;
    struct share *share = &listing->shares.items[index];
    size_t count = share->lines.nodes.count - 1;
    /* The root has position 0, and is left out. */
    uint32_t *positions = tree_preorder(&share->lines, listing->ranks, listing->label_count);
    struct listed_word *list = allocate(count, sizeof *list);
    for (size_t i = 1; i <= count; i++) {
        const struct tree_node *node = &share->lines.nodes.items[i];
        list[positions[i] - 1].label = node->label;
        list[positions[i] - 1].depth =
            node->parent ? list[positions[node->parent] - 1].depth + 1 : 0;
    }
    for (size_t i = 0; i < share->stacks->stacks.count; i++) {
        const struct profile_stack *stack = &share->stacks->stacks.items[i];
        struct listed_word *end = &list[positions[share->ends[i]] - 1];
        end->weight = add_saturating(end->weight, listing->source.counts_samples ? stack->samples
                                                                                 : stack->weight);
    }
    share->list = (struct line_list){list, count, count};
    free(positions);
    free(share->ends);
    tree_free(&share->lines);
}

/* Both lists' next words hang under the merged path so far. So the deeper one comes first. */
static struct line_list merge_lists(struct line_list a, struct line_list b, const uint32_t *ranks)
{
    struct listed_word *merged = reallocate(NULL, a.count + b.count, sizeof *merged);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a.count || j < b.count; count++) {
        int order = i == a.count ? 1 : -1;
        if (i < a.count && j < b.count)
            order = COMPARE(b.items[j].depth, a.items[i].depth)
                        ?: COMPARE(ranks[a.items[i].label], ranks[b.items[j].label]);
        merged[count] = order <= 0 ? a.items[i++] : b.items[j++];
        if (order == 0)
            merged[count].weight = add_saturating(merged[count].weight, b.items[j++].weight);
    }
    free(a.items);
    free(b.items);
    return (struct line_list){merged, count, a.count + b.count};
}

static void merge_pair(void *context, size_t pair)
{
    const struct listing *listing = context;
    struct share *first = &listing->shares.items[2 * pair * listing->merge_distance];
    first->list = merge_lists(first->list, first[listing->merge_distance].list, listing->ranks);
}

static void add_share(struct listing *listing, const struct profile *stacks)
{
    if (stacks->stacks.count)
        array_push(&listing->shares, (struct share){.stacks = stacks});
}

struct line_list list_lines(struct line_source source, unsigned threads)
{
    struct listing listing = {source, .label_count = 2 * (size_t)interner_count(source.words)};
    add_share(&listing, source.profile);
    ARRAY_FOREACH(part, &source.profile->parts)
        add_share(&listing, part);
    size_t count = listing.shares.count;
    if (!count)
        return (struct line_list){0};
    threads = (unsigned)MIN(threads, count);
    parallel_for(threads, count + 1, grow_or_rank, &listing);
    parallel_for(threads, count, list_share, &listing);
    for (size_t distance = 1; distance < count; distance *= 2) {
        listing.merge_distance = distance;
        parallel_for(threads, (count + distance - 1) / (2 * distance), merge_pair, &listing);
    }
    struct line_list list = listing.shares.items->list;
    array_free(&listing.shares);
    free(listing.ranks);
    return list;
}
