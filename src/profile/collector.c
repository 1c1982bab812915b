#include "profile/collector.h"

struct collectors collectors_make(size_t count, bool merges_threads, bool keeps_cpus)
{
    struct collectors collectors = {0};
    array_resize(&collectors, count);
    ARRAY_FOREACH(collector, &collectors) {
        profile_init(&collector->sums);
        collector->merges_threads = merges_threads;
        collector->keeps_cpus = keeps_cpus;
    }
    return collectors;
}

void collectors_free(struct collectors *collectors)
{
    ARRAY_FOREACH(collector, collectors) {
        profile_free(&collector->sums);
        array_free(&collector->threads);
    }
    array_free(collectors);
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

void collector_add(struct collector *collector, const struct unwound_sample *sample)
{
    size_t depth = sample->walk.frame_count;
    size_t own_frames = depth - sample->walk.borrowed_frames;
    uint32_t chain =
        sample->heading ? profile_add_call(&collector->sums, 0, sample->heading->id << 1) : 0;
    for (size_t i = depth; i-- > 0;)
        chain = profile_add_call(&collector->sums, chain,
                                 sample->frames[i].site->id << 1 | (i >= own_frames));
    profile_add_stack(&collector->sums, (struct profile_stack){
                                            .chain = chain,
                                            .thread = thread_of(collector, sample),
                                            .outcome = sample->walk.outcome,
                                            .samples = 1,
                                            .weight = sample->period,
                                        });
}
