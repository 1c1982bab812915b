/* The options that apply to a saved profile as they do to a recording. */
#pragma once

#include "base/numbers.h"
#include "profile/filter.h"
#include "profile/profile.h"

struct read_options {
    const struct filter *filter; /* its times do not count */
    bool inlines;                /* keep the frames that are marked as inlined */
    bool groups_unnamed;         /* by function, if the file tells them apart */
    bool drops_kernel_frames;
    /* For a file that does not say what its weights are: they are sample counts too. */
    bool counts_are_samples;
};

/* The chain in which `callers` call `location`, unless that is left out. */
static inline uint32_t add_read_call(struct profile *profile, uint32_t callers, uint32_t location,
                                     const struct read_options *options)
{
    if (options->drops_kernel_frames &&
        profile_module(profile, profile_location(profile, location)->module)->kind == CODE_KERNEL)
        return callers;
    return profile_add_call(profile, callers, location);
}

/* Adds a stack that was read, unless it is empty or filtered out. */
static inline void add_read_stack(struct profile *profile, struct profile_stack stack,
                                  const struct read_options *options)
{
    const struct profile_thread *thread = profile_thread(profile, stack.thread);
    if ((stack.samples || stack.weight) && filter_keeps_cpu(options->filter, thread->cpu) &&
        filter_keeps_thread(options->filter, thread->pid, thread->tid,
                            profile_string(profile, thread->comm)))
        profile_add_stack(profile, stack);
    else
        profile->other_samples = add_saturating(profile->other_samples, stack.samples);
}
