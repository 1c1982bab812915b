#include "profile/ranking.h"

#include "base/numbers.h"
#include "profile/call_tree.h"

struct ranker {
    struct ranking ranking;
    bool by_samples;
    struct interner subjects;   /* by row */
    ARRAY(uint32_t) frame_rows; /* of each location's frames in turn, innermost first */
    uint32_t *frame_starts;     /* by location, and one more */
    uint32_t *depths;           /* by row, how often it is on the path that is being visited */
};

/* A chain, and the weight of the stacks that begin with it. */
struct subtree {
    uint64_t weight, cut_weight;
    uint32_t first_child, next_sibling;
};

static uint32_t row_of(struct ranker *ranker, const struct rank_subject *subject)
{
    uint32_t row = intern(&ranker->subjects, subject, sizeof *subject);
    if (row == ranker->ranking.rows.count)
        array_push(&ranker->ranking.rows, (struct rank){.subject = *subject});
    return row;
}

static void add_frame_rows(struct ranker *ranker, const struct profile_location *location)
{
    struct ranking *ranking = &ranker->ranking;
    for (size_t i = 0; i < location->frame_count; i++) {
        const struct profile_frame *frame = &location->frames[i];
        struct rank_subject subject = {
            .function = ranking->key == BY_LIBRARY ? 0 : frame->function,
            .library = profile_module(ranking->profile, location->module)->path,
            .file = ranking->key == BY_LINE ? frame->file : 0,
            .thread = {0, -1, -1, -1},
        };
        subject.line = subject.file ? frame->line : 0;
        ranking->is_known |=
            ranking->key == BY_FUNCTION || (subject.function ? subject.file : subject.library);
        uint32_t row = row_of(ranker, &subject);
        ranking->rows.items[row].is_ever_real |= i + 1 == location->frame_count;
        array_push(&ranker->frame_rows, row);
    }
}

/* Adds the self weights. The caller frees the result, which is by chain. */
static struct subtree *weigh_subtrees(struct ranker *ranker)
{
    const struct profile *profile = ranker->ranking.profile;
    struct subtree *subtrees = allocate(profile->chains.nodes.count, sizeof *subtrees);
    ARRAY_FOREACH(stack, &profile->stacks) {
        uint64_t weight = stack_weight(stack, ranker->by_samples);
        subtrees[stack->chain].weight += weight;
        subtrees[stack->chain].cut_weight += outcome_is_truncation(stack->outcome) ? weight : 0;
        if (!stack->chain)
            continue;
        const uint32_t *starts = &ranker->frame_starts[chain_leaf(profile, stack->chain)];
        uint32_t frame = ranker->ranking.key == BY_LINE ? starts[0] : starts[1] - 1;
        ranker->ranking.rows.items[ranker->frame_rows.items[frame]].self += weight;
    }
    for (uint32_t chain = (uint32_t)profile->chains.nodes.count; chain-- > 1;) {
        struct subtree *parent = &subtrees[chain_callers(profile, chain)];
        parent->weight += subtrees[chain].weight;
        parent->cut_weight += subtrees[chain].cut_weight;
        subtrees[chain].next_sibling = parent->first_child;
        parent->first_child = chain;
    }
    return subtrees;
}

/* Only a row's outermost frame counts, and it counts all that lies under it. */
static void enter(struct ranker *ranker, uint32_t chain, const struct subtree *subtree)
{
    const uint32_t *starts = &ranker->frame_starts[chain_leaf(ranker->ranking.profile, chain)];
    for (uint32_t frame = starts[0]; frame < starts[1]; frame++) {
        uint32_t row = ranker->frame_rows.items[frame];
        if (ranker->depths[row]++)
            continue;
        ranker->ranking.rows.items[row].inclusive += subtree->weight;
        ranker->ranking.rows.items[row].hidden -= subtree->cut_weight;
    }
}

static void leave(struct ranker *ranker, uint32_t chain)
{
    const uint32_t *starts = &ranker->frame_starts[chain_leaf(ranker->ranking.profile, chain)];
    for (uint32_t frame = starts[0]; frame < starts[1]; frame++)
        ranker->depths[ranker->frame_rows.items[frame]]--;
}

static void rank_code(struct ranker *ranker)
{
    const struct profile *profile = ranker->ranking.profile;
    array_reserve(&ranker->frame_rows, interner_count(&profile->locations));
    array_reserve(&ranker->ranking.rows, 1);
    ranker->frame_starts = allocate(interner_count(&profile->locations) + 1, sizeof(uint32_t));
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        add_frame_rows(ranker, profile_location(profile, id));
        ranker->frame_starts[id + 1] = (uint32_t)ranker->frame_rows.count;
    }
    struct subtree *subtrees = weigh_subtrees(ranker);
    ARRAY_FOREACH(row, &ranker->ranking.rows)
        row->hidden = subtrees[0].cut_weight;

    ranker->depths = allocate(ranker->ranking.rows.count, sizeof(uint32_t));
    for (uint32_t chain = subtrees[0].first_child; chain;) {
        enter(ranker, chain, &subtrees[chain]);
        uint32_t next = subtrees[chain].first_child;
        for (; chain && !next; chain = chain_callers(profile, chain)) {
            leave(ranker, chain);
            next = subtrees[chain].next_sibling;
        }
        chain = next;
    }
    free(subtrees);
    free(ranker->depths);
    free(ranker->frame_starts);
    array_free(&ranker->frame_rows);
}

/* Threads without ids can be told apart by name alone. */
static struct profile_thread thread_subject(enum ranking_key key, struct profile_thread thread)
{
    if (key == BY_CPU)
        return (struct profile_thread){0, -1, -1, thread.cpu};
    return (struct profile_thread){thread.pid == -1 ? thread.comm : 0, thread.pid,
                                   key == BY_THREAD ? thread.tid : -1, -1};
}

/* A process is named after its main thread, and a thread is renamed when it starts a program. */
static bool names_better(const struct profile *profile, const uint64_t *weights, uint32_t a_id,
                         uint32_t b_id)
{
    const struct profile_thread *a = profile_thread(profile, a_id);
    const struct profile_thread *b = profile_thread(profile, b_id);
    int order =
        COMPARE(a->pid == a->tid, b->pid == b->tid) ?: COMPARE(weights[a_id], weights[b_id]);
    return (order ?: strcmp(profile_string(profile, b->comm), profile_string(profile, a->comm))) >
           0;
}

static void rank_threads(struct ranker *ranker)
{
    struct ranking *ranking = &ranker->ranking;
    const struct profile *profile = ranking->profile;
    size_t count = interner_count(&profile->threads);
    uint64_t *weights = allocate(count, sizeof *weights);
    uint32_t *namers = allocate(count, sizeof *namers); /* by row */
    ARRAY_FOREACH(stack, &profile->stacks)
        weights[stack->thread] += stack_weight(stack, ranker->by_samples);
    for (uint32_t id = 0; id < count; id++) {
        if (!weights[id])
            continue;
        const struct profile_thread *thread = profile_thread(profile, id);
        uint32_t row =
            row_of(ranker, &(struct rank_subject){.thread = thread_subject(ranking->key, *thread)});
        struct rank *rank = &ranking->rows.items[row];
        if (ranking->key != BY_CPU &&
            (!rank->self || names_better(profile, weights, id, namers[row]))) {
            namers[row] = id;
            rank->subject.thread.comm = thread->comm;
        }
        rank->inclusive = rank->self += weights[id];
        ranking->is_known |= ranking->key == BY_CPU
                                 ? thread->cpu != -1
                                 : ranking->key == BY_THREAD || thread->pid != -1;
    }
    free(namers);
    free(weights);
}

static int compare_subjects(const struct profile *profile, const struct rank_subject *a,
                            const struct rank_subject *b)
{
    const string_id a_names[] = {a->function, a->library, a->file, a->thread.comm};
    const string_id b_names[] = {b->function, b->library, b->file, b->thread.comm};
    for (size_t i = 0; i < COUNT_OF(a_names); i++)
        if (a_names[i] != b_names[i])
            return strcmp(profile_string(profile, a_names[i]), profile_string(profile, b_names[i]));
    int order = COMPARE(a->line, b->line) ?: COMPARE(a->thread.pid, b->thread.pid);
    order = order ?: COMPARE(a->thread.tid, b->thread.tid);
    return order ?: COMPARE(a->thread.cpu, b->thread.cpu);
}

static int by_inclusive(const void *left, const void *right, void *ranking)
{
    const struct rank *a = left;
    const struct rank *b = right;
    int order = COMPARE(b->inclusive, a->inclusive) ?: COMPARE(b->self, a->self);
    return order
               ?: compare_subjects(((struct ranking *)ranking)->profile, &a->subject, &b->subject);
}

static int by_self(const void *left, const void *right, void *ranking)
{
    return COMPARE(((const struct rank *)right)->self, ((const struct rank *)left)->self)
               ?: by_inclusive(left, right, ranking);
}

static void sort_rows(struct ranking *ranking, int (*order)(const void *, const void *, void *))
{
    if (ranking->rows.count)
        qsort_r(ranking->rows.items, ranking->rows.count, sizeof(struct rank), order, ranking);
}

struct ranking ranking_make(const struct profile *profile, enum ranking_key key, bool by_samples)
{
    struct ranker ranker = {.ranking = {.profile = profile, .key = key}, .by_samples = by_samples};
    (ranks_code(key) ? rank_code : rank_threads)(&ranker);
    interner_free(&ranker.subjects);
    /* A saved profile keeps the locations of the stacks that were filtered out. */
    struct ranking *ranking = &ranker.ranking;
    size_t kept = 0;
    ARRAY_FOREACH(row, &ranking->rows)
        if (row->inclusive)
            ranking->rows.items[kept++] = *row;
    ranking->rows.count = kept;
    sort_rows(ranking, by_self);
    return *ranking;
}

void ranking_sort_by_inclusive(struct ranking *ranking)
{
    sort_rows(ranking, by_inclusive);
}
