#include "profile/profile.h"

#include "base/numbers.h"
#include "profile/waiting.h"

void profile_init(struct profile *profile)
{
    *profile = (struct profile){.has_sample_counts = true, .has_lost_count = true};
    intern_string(&profile->strings, "");
    tree_init(&profile->chains);
}

void profile_free(struct profile *profile)
{
    interner_free(&profile->strings);
    interner_free(&profile->modules);
    interner_free(&profile->locations);
    interner_free(&profile->threads);
    tree_free(&profile->chains);
    array_free(&profile->scratch);
    array_free(&profile->stacks);
    array_free(&profile->first_stacks);
    table_free(&profile->later_stacks);
    ARRAY_FOREACH(part, &profile->parts)
        profile_free(part);
    array_free(&profile->parts);
}

/* A tracepoint's name has a colon too, but more than modifier letters after it. */
static size_t length_without_modifiers(const char *event)
{
    const char *colon = strrchr(event, ':');
    if (colon && !colon[1 + strspn(colon + 1, "ukhpPGHSDIWeb")])
        return (size_t)(colon - event);
    return strlen(event);
}

bool events_are_alike(const char *a, const char *b)
{
    size_t length = length_without_modifiers(a);
    return length == length_without_modifiers(b) && memcmp(a, b, length) == 0;
}

bool event_has_short_name(const char *event, const char *name)
{
    const char *slash = strchr(event, '/');
    /* In "cpu/cycles,period=9/" the first term is the event. */
    if (slash && starts_with(slash + 1, name) && strcspn(slash + 1, ",/") == strlen(name))
        return true;
    const char *end = slash ?: event + length_without_modifiers(event);
    size_t length = length_without_modifiers(name);
    if (length > (size_t)(end - event))
        return false;
    const char *start = end - length;
    return (start == event || start[-1] == ':') && memcmp(start, name, length) == 0;
}

bool profile_set_event(struct profile *profile, const char *event, bool weight_is_nanoseconds,
                       const char *path, struct error *error)
{
    const char *known = profile_string(profile, profile->event);
    if (profile->event && !events_are_alike(known, event))
        return fail(error, "%s: it measures %s, which cannot be added to %s; read it on its own",
                    path, event, known);
    /* The name that sorts first wins, so that the order of merging does not matter. */
    if (!profile->event || strcmp(event, known) < 0)
        profile->event = profile_add_c_string(profile, event);
    profile->weight_is_nanoseconds = weight_is_nanoseconds;
    return true;
}

bool profile_is_placeholder(const char *function)
{
    return function[0] == '[' && ends_with(function, "]") && !is_time_label(function);
}

string_id profile_add_string(struct profile *profile, const char *text, size_t size)
{
    profile->scratch.count = 0;
    text_append_printable(&profile->scratch, text, size);
    return intern(&profile->strings, profile->scratch.items, profile->scratch.count);
}

uint32_t profile_add_module(struct profile *profile, struct profile_module module)
{
    return intern(&profile->modules, &module, sizeof module);
}

uint32_t profile_add_thread(struct profile *profile, struct profile_thread thread)
{
    return intern(&profile->threads, &thread, sizeof thread);
}

uint32_t profile_add_location(struct profile *profile, const struct profile_location *location,
                              const struct profile_frame *frames)
{
    struct text *key = &profile->scratch;
    key->count = 0;
    text_append(key, location, sizeof *location);
    text_append(key, frames, location->frame_count * sizeof *frames);
    return intern(&profile->locations, key->items, key->count);
}

static bool add_if_same(struct profile_stack *known, const struct profile_stack *stack)
{
    if (known->thread != stack->thread || known->outcome != stack->outcome)
        return false;
    known->samples = add_saturating(known->samples, stack->samples);
    known->weight = add_saturating(known->weight, stack->weight);
    return true;
}

void profile_add_stack(struct profile *profile, struct profile_stack stack)
{
    if (stack.chain >= profile->first_stacks.count)
        array_resize(&profile->first_stacks, profile->chains.nodes.count);
    uint32_t *first = &profile->first_stacks.items[stack.chain];
    uint64_t key = (uint64_t)stack.thread << 32 | stack.chain;
    if (*first) {
        if (add_if_same(&profile->stacks.items[*first - 1], &stack))
            return;
        TABLE_FOREACH_MATCH(slot, &profile->later_stacks, key)
            if (add_if_same(&profile->stacks.items[slot->number - 1], &stack))
                return;
    }
    array_push(&profile->stacks, stack);
    if (*first)
        table_add(&profile->later_stacks, key)->number = profile->stacks.count;
    else
        *first = (uint32_t)profile->stacks.count;
}
