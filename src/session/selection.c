#include "session/selection.h"

#include "profile/profile.h"
#include "profile/waiting.h"

#include <fnmatch.h>

static bool is_called(const struct event *event, const char *name)
{
    return strcmp(event->name, name) == 0 || strcmp(event->family, name) == 0;
}

/* A name or family of the recording's, preferring an exact match; or NULL. */
static const char *find_event(const struct recording_info *info, const char *name)
{
    ARRAY_FOREACH(event, &info->events)
        if (is_called(event, name))
            return name;
    ARRAY_FOREACH(event, &info->events)
        if (events_are_alike(event->family, name))
            return event->family;
    return NULL;
}

/* NULL unless it stands for just one of the recording's events. */
static const char *find_by_short_name(const struct recording_info *info, const char *name)
{
    const char *found = NULL;
    ARRAY_FOREACH(event, &info->events) {
        if (!event_has_short_name(event->family, name))
            continue;
        if (found && !events_are_alike(found, event->family))
            return NULL;
        found = found ?: event->family;
    }
    return found;
}

static const char *find_named(const struct recording_info *info, const char *name)
{
    return find_event(info, name) ?: find_by_short_name(info, name);
}

/* The next item of a list, which the caller frees. In "cpu/cycles,period=9/" a comma ends none. */
static char *take_item(const char **list)
{
    const char *start = *list;
    size_t length = 0;
    for (bool in_terms = false; start[length] && (in_terms || start[length] != ','); length++)
        in_terms ^= start[length] == '/';
    *list = start[length] ? start + length + 1 : NULL;
    return format_string("%.*s", (int)length, start);
}

static bool is_pattern(const char *item)
{
    return strpbrk(item, "*?[") != NULL;
}

static bool is_list(const char *wanted)
{
    const char *rest = wanted;
    free(take_item(&rest));
    return rest || is_pattern(wanted);
}

/* As with names, a pattern may leave out a tracepoint's group. */
static bool item_covers(const struct recording_info *info, const char *item,
                        const struct event *event)
{
    if (!is_pattern(item)) {
        const char *name = find_named(info, item);
        return name && is_called(event, name);
    }
    const char *colon = event->tracepoint ? strchr(event->family, ':') : NULL;
    return !event->is_dummy &&
           (fnmatch(item, event->family, 0) == 0 || (colon && fnmatch(item, colon + 1, 0) == 0));
}

static bool list_covers(const struct recording_info *info, const char *list,
                        const struct event *event)
{
    bool covers = false;
    while (list && !covers) {
        char *item = take_item(&list);
        covers = item_covers(info, item, event);
        free(item);
    }
    return covers;
}

static bool has_field(const struct event *event, const char *name, struct tracepoint_field *field)
{
    return event->tracepoint && tracepoint_find_field(event->tracepoint, name, field);
}

/* For a weight from a field, the first event that has it comes first, and then any tracepoint. */
static const char *choose_default(const struct event_selection *selection,
                                  const struct recording_info *info)
{
    struct tracepoint_field field;
    ARRAY_FOREACH(event, &info->events)
        if (selection->weight_field && has_field(event, selection->weight_field, &field))
            return event->family;
    ARRAY_FOREACH(event, &info->events)
        if (selection->weight_field && event->tracepoint)
            return event->family;
    ARRAY_FOREACH(event, &info->events)
        if (!event->is_dummy)
            return event->family;
    return info->events.count ? info->events.items[0].family : NULL;
}

static const char *choose(struct event_selection *selection, const struct recording_info *info)
{
    const char *asked = selection->wanted ?: selection->preferred;
    if (!asked)
        return choose_default(selection, info);
    const char *found = selection->wanted ? find_named(info, asked) : find_event(info, asked);
    enum derived_event derived = derived_event_named(asked);
    if (derived && !(found && strcmp(found, asked) == 0)) {
        selection->sources = time_sources_find(info);
        bool is_allowed = time_sources_allow(&selection->sources, derived);
        if (is_allowed || selection->wanted) {
            selection->derived = derived;
            selection->has_problem = !is_allowed;
            if (!is_allowed)
                time_sources_refuse(&selection->sources, info, asked, &selection->problem);
            return derived == DERIVED_WALL ? EVENT_WALL : EVENT_OFF_CPU;
        }
    }
    if (found || !selection->wanted)
        return found ?: choose_default(selection, info);
    selection->is_list = is_list(asked);
    return selection->is_list ? asked : NULL;
}

static bool is_chosen(const struct event_selection *selection, const struct recording_info *info,
                      const struct event *event)
{
    if (selection->derived)
        return event->family == selection->sources.waiting ||
               (selection->derived == DERIVED_WALL && event->family == selection->sources.running);
    return selection->is_list ? list_covers(info, selection->name, event)
                              : is_called(event, selection->name);
}

static bool have_one_unit(const struct event *a, const struct event *b)
{
    return events_are_alike(a->family, b->family) ||
           (a->counts_nanoseconds && b->counts_nanoseconds) ||
           (a->counts_occurrences && b->counts_occurrences);
}

static bool check_unit(struct event_selection *selection, const struct recording_info *info,
                       const struct event *event)
{
    size_t first = 0;
    while (!selection->events.items[first].selected)
        first++;
    return have_one_unit(&info->events.items[first], event) ||
           fail(&selection->problem,
                "%s and %s count in different units, so they cannot be added; run once for each",
                info->events.items[first].family, event->family);
}

static bool find_weight(struct event_selection *selection, const struct event *event,
                        struct tracepoint_field *weight)
{
    struct error *problem = &selection->problem;
    if (selection->derived || !event->tracepoint)
        return fail(problem, "%s has no fields; --weight field:%s needs a tracepoint or a probe",
                    selection->derived ? selection->name : event->family, selection->weight_field);
    if (has_field(event, selection->weight_field, weight))
        return true;
    struct text names = {0};
    if (!tracepoint_list_fields(event->tracepoint, &names))
        fail(problem, "does not describe the fields of %s; record it again, and let perf finish",
             event->family);
    else
        fail(problem, "%s has no numeric field called '%s'; %s%s", event->family,
             selection->weight_field,
             names.count ? "its numeric fields are: " : "it has none, so leave out --weight",
             text_string(&names));
    array_free(&names);
    return false;
}

void selection_update(struct event_selection *selection, const struct recording_info *info)
{
    size_t first_new = selection->events.count;
    array_resize(&selection->events, info->events.count);
    if (!selection->name)
        selection->name = choose(selection, info);
    for (size_t i = first_new; i < info->events.count && selection->name; i++) {
        const struct event *event = &info->events.items[i];
        if (selection->has_problem || !is_chosen(selection, info, event))
            continue;
        selection->events.items[i].selected = true;
        selection->counts_nanoseconds = event->counts_nanoseconds;
        if (selection->weight_field)
            selection->has_problem =
                !find_weight(selection, event, &selection->events.items[i].weight);
        else if (selection->is_list && !selection->adds_nothing)
            selection->has_problem = !check_unit(selection, info, event);
    }
    selection->counts_nanoseconds |= selection->derived != DERIVED_NONE;
}

static bool refuse_name(const struct recording_info *info, const char *name, const char *path,
                        struct error *error)
{
    if (derived_event_named(name))
        return fail(error, "%s: --event %s cannot be part of a list; give it alone", path, name);
    struct text names = {0};
    ARRAY_FOREACH(event, &info->events)
        text_printf(&names, "%s%s", names.count ? ", " : "", event->name);
    struct time_sources sources = time_sources_find(info);
    fail(error, "%s: has no event '%s'; give --event one of: %s%s%s", path, name,
         time_sources_allow(&sources, DERIVED_WALL) ? EVENT_WALL ", " : "",
         time_sources_allow(&sources, DERIVED_OFF_CPU) ? EVENT_OFF_CPU ", " : "",
         text_string(&names));
    array_free(&names);
    return false;
}

bool selection_check(struct event_selection *selection, const struct recording_info *info,
                     const char *path, struct error *error)
{
    selection_update(selection, info);
    if (selection->has_problem)
        return fail(error, "%s: %s", path, selection->problem.message);
    if (selection->wanted && !selection->name)
        return refuse_name(info, selection->wanted, path, error);
    bool is_found = true;
    for (const char *list = selection->is_list ? selection->name : NULL; list && is_found;) {
        char *item = take_item(&list);
        is_found = false;
        ARRAY_FOREACH(event, &info->events)
            is_found = is_found || item_covers(info, item, event);
        if (!is_found)
            refuse_name(info, item, path, error);
        free(item);
    }
    return is_found;
}

const char *selection_measure(struct event_selection *selection)
{
    if (selection->name && selection->weight_field && !selection->name_with_field)
        selection->name_with_field =
            format_string("%s/field=%s/", selection->name, selection->weight_field);
    return selection->name_with_field ?: selection->name;
}

void selection_free(struct event_selection *selection)
{
    array_free(&selection->events);
    free(selection->name_with_field);
}

static void describe_waits(const struct event_selection *selection,
                           const struct recording_info *info, struct summary *summary)
{
    struct time_sources sources = time_sources_find(info);
    summary->is_of_derived_event = selection->derived != DERIVED_NONE;
    summary->allows_off_cpu = time_sources_allow(&sources, DERIVED_OFF_CPU);
    summary->allows_wall = time_sources_allow(&sources, DERIVED_WALL);
    for (size_t i = 0; i < selection->events.count; i++)
        if (info->events.items[i].role == ROLE_LEAVING)
            summary->switch_samples += selection->events.items[i].samples;
    if (selection->derived && !sources.waiting) {
        char *command = time_sources_command(&sources, info);
        summary->command_for_waits = summary_keep(summary, command);
        free(command);
    }
}

void selection_describe(const struct event_selection *selection, const struct recording_info *info,
                        struct summary *summary)
{
    summary->event = summary_keep(summary, selection->name ? selection->name : "");
    describe_waits(selection, info, summary);
    struct interner families = {0};
    for (size_t i = 0; i < selection->events.count; i++) {
        struct selected_event event = selection->events.items[i];
        if (event.selected || event.samples == 0)
            continue;
        const char *family = info->events.items[i].family;
        uint32_t index = intern_string(&families, family);
        if (index == summary->other_events.count)
            array_push(&summary->other_events,
                       (struct other_event){.name = summary_keep(summary, family)});
        summary->other_events.items[index].samples += event.samples;
    }
    interner_free(&families);
}
