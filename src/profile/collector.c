#include "profile/collector.h"

#include "base/numbers.h"

enum {
    CHAINS_WORTH_THREADS = 50000,
};

struct collectors collectors_make(size_t count, bool merges_threads, bool keeps_cpus)
{
    struct collectors collectors = {0};
    array_resize(&collectors, count);
    ARRAY_FOREACH(collector, &collectors) {
        profile_init(&collector->sums);
        collector->stack_index = allocate(1, sizeof *collector->stack_index);
        collector->merges_threads = merges_threads;
        collector->keeps_cpus = keeps_cpus;
    }
    return collectors;
}

void collector_free(struct collector *collector)
{
    profile_free(&collector->sums);
    array_free(&collector->stacks);
    free(collector->stack_index);
    for (size_t i = 0; i < RECENT_THREADS; i++)
        array_free(&collector->paths[i]);
    array_free(&collector->threads);
    *collector = (struct collector){0};
}

void collectors_free(struct collectors *collectors)
{
    ARRAY_FOREACH(collector, collectors)
        collector_free(collector);
    array_free(collectors);
}

bool collectors_are_large(const struct collectors *collectors)
{
    size_t chains = 0;
    ARRAY_FOREACH(collector, collectors)
        chains += collector->sums.chains.nodes.count + collector->stacks.count;
    return chains >= CHAINS_WORTH_THREADS;
}

static uint32_t thread_of(struct collector *collector, const struct unwound_sample *sample)
{
    if (sample->life >= collector->threads.count)
        array_resize(&collector->threads, (size_t)sample->life + 1);
    struct known_thread *known = &collector->threads.items[sample->life];
    int32_t cpu = collector->keeps_cpus ? sample->cpu : -1;
    if (known->comm != sample->comm || known->cpu != cpu) {
        struct profile_thread thread = {profile_add_c_string(&collector->sums, sample->comm),
                                        sample->pid, sample->tid, cpu};
        if (collector->merges_threads && thread.pid != -1)
            thread.pid = thread.tid = 0;
        *known =
            (struct known_thread){sample->comm, cpu, profile_add_thread(&collector->sums, thread)};
    }
    return known->id;
}

/* The place in the index that has the stack, or the empty one that would. */
static inline uint32_t *place_of(const struct collector *collector, uint32_t callers, uint32_t leaf,
                                 uint32_t thread, enum outcome outcome)
{
    for (size_t i = table_spread(((uint64_t)callers << 32 | leaf) * 0x9e3779b1U + thread);; i++) {
        uint32_t *place = &collector->stack_index[i & collector->stack_index_mask];
        if (!*place)
            return place;
        const struct summed_stack *stack = &collector->stacks.items[*place - 1];
        if (stack->callers == callers && stack->leaf == leaf && stack->thread == thread &&
            stack->outcome == outcome)
            return place;
    }
}

static void grow_stack_index(struct collector *collector)
{
    free(collector->stack_index);
    collector->stack_index_mask = 4 * collector->stack_index_mask + 3;
    collector->stack_index = allocate(collector->stack_index_mask + 1, sizeof(uint32_t));
    for (uint32_t i = 0; i < collector->stacks.count; i++) {
        const struct summed_stack *stack = &collector->stacks.items[i];
        *place_of(collector, stack->callers, stack->leaf, stack->thread, stack->outcome) = i + 1;
    }
}

/* `level` counts from the outermost frame, or from the heading above it. */
static inline uint32_t entry_at(const struct unwound_sample *sample, size_t level)
{
    if (sample->heading && level-- == 0)
        return sample->heading->id << 1;
    const struct frame *frame = &sample->frames[sample->walk.frame_count - 1 - level];
    return frame->site->id << 1 | (level < sample->walk.borrowed_frames);
}

static uint32_t add_callers(struct collector *collector, const struct unwound_sample *sample,
                            size_t count)
{
    struct recent_path *path = &collector->paths[sample->life % RECENT_THREADS];
    size_t level = 0;
    while (level < MIN(count, path->count) && path->items[level].entry == entry_at(sample, level))
        level++;
    uint32_t chain = level ? path->items[level - 1].chain : 0;
    if (level == count)
        return chain;
    path->count = 0;
    array_reserve(path, count);
    for (path->count = count; level < count; level++) {
        uint32_t entry = entry_at(sample, level);
        chain = profile_add_call(&collector->sums, chain, entry);
        path->items[level] = (struct path_step){entry, chain};
    }
    return chain;
}

void collector_add(struct collector *collector, const struct unwound_sample *sample)
{
    size_t levels = sample->walk.frame_count + (sample->heading != NULL);
    uint32_t callers = levels ? add_callers(collector, sample, levels - 1) : 0;
    uint32_t leaf = levels ? entry_at(sample, levels - 1) : NO_ENTRY;
    uint32_t thread = thread_of(collector, sample);
    collector->has_borrowed_frames |= sample->walk.borrowed_frames != 0;
    if (2 * collector->stacks.count >= collector->stack_index_mask)
        grow_stack_index(collector);
    uint32_t *place = place_of(collector, callers, leaf, thread, sample->walk.outcome);
    if (*place) {
        struct summed_stack *stack = &collector->stacks.items[*place - 1];
        stack->samples++;
        stack->weight = add_saturating(stack->weight, sample->period);
    } else {
        array_push(
            &collector->stacks,
            (struct summed_stack){callers, leaf, thread, sample->walk.outcome, 1, sample->period});
        *place = (uint32_t)collector->stacks.count;
    }
}
