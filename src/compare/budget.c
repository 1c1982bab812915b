#include "compare/budget.h"

#include "base/numbers.h"
#include "profile/call_tree.h"

/* By string id. */
struct name_match {
    bool is_tested, matches;
    uint64_t weight; /* of the stacks in which it is the innermost match */
};

struct meter {
    const struct budget *budget;
    const struct profile *profile;
    struct name_match *names;
    string_id *location_matches; /* the innermost function that matches, or 0 */
    size_t functions;
};

static bool matches(const struct meter *meter, string_id name)
{
    return regexec(meter->budget->compiled, profile_string(meter->profile, name), 0, NULL, 0) == 0;
}

static bool function_matches(struct meter *meter, string_id function)
{
    struct name_match *name = &meter->names[function];
    if (!name->is_tested) {
        *name = (struct name_match){.is_tested = true, .matches = matches(meter, function)};
        meter->functions += name->matches;
    }
    return name->matches;
}

static void match_locations(struct meter *meter)
{
    for (uint32_t id = 0; id < interner_count(&meter->profile->locations); id++) {
        const struct profile_location *location = profile_location(meter->profile, id);
        for (size_t i = location->frame_count; i-- > 0;)
            if (function_matches(meter, location->frames[i].function) &&
                (!meter->budget->is_self || i == 0))
                meter->location_matches[id] = location->frames[i].function;
    }
}

static string_id match_stack(struct meter *meter, const struct profile_stack *stack)
{
    const struct profile *profile = meter->profile;
    if (!stack->chain) {
        /* A folded line of one frame, as in "main 5", has a function in its command's place. */
        string_id command = profile_thread(meter->profile, stack->thread)->comm;
        return function_matches(meter, command) ? command : 0;
    }
    for (uint32_t chain = stack->chain; chain; chain = chain_callers(profile, chain)) {
        string_id match = meter->location_matches[chain_leaf(profile, chain)];
        if (match || meter->budget->is_self)
            return match;
    }
    return 0;
}

/* A recording made without --call-graph has only leaves. */
static bool lacks_callers(const struct profile *profile, const struct profile_stack *stack)
{
    return outcome_is_truncation(stack->outcome) ||
           (stack->outcome == OUTCOME_RECORDED_CHAIN && stack->chain &&
            !chain_callers(profile, stack->chain) &&
            profile_thread(profile, stack->thread)->pid != -1);
}

static const char *heaviest_match(const struct meter *meter)
{
    const char *heaviest = NULL;
    uint64_t most = 0;
    for (string_id id = 0; id < interner_count(&meter->profile->strings); id++) {
        const char *name = profile_string(meter->profile, id);
        uint64_t weight = meter->names[id].weight;
        if (meter->names[id].matches &&
            (!heaviest || weight > most || (weight == most && strcmp(name, heaviest) < 0))) {
            heaviest = name;
            most = weight;
        }
    }
    return heaviest;
}

void budget_measure(const struct budget *budget, const struct measured_run *run,
                    struct budget_use *use)
{
    const struct profile *profile = run->profile;
    struct meter meter = {
        .budget = budget,
        .profile = profile,
        .names = allocate(interner_count(&profile->strings), sizeof *meter.names),
        .location_matches = allocate(interner_count(&profile->locations), sizeof(string_id)),
    };
    match_locations(&meter);
    ARRAY_FOREACH(stack, &profile->stacks) {
        uint64_t weight = stack_weight(stack, run->by_samples);
        string_id match = match_stack(&meter, stack);
        if (match) {
            meter.names[match].weight += weight;
            use->at_least = add_saturating(use->at_least, weight);
        }
        if (match || (!budget->is_self && lacks_callers(profile, stack)))
            use->at_most = add_saturating(use->at_most, weight);
    }
    if (meter.functions > use->functions) {
        use->functions = meter.functions;
        use->heaviest = heaviest_match(&meter);
    }
    for (uint32_t id = 0; !use->functions && id < interner_count(&profile->threads); id++)
        use->matches_command |= matches(&meter, profile_thread(profile, id)->comm);
    free(meter.names);
    free(meter.location_matches);
}
