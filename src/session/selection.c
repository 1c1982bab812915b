#include "session/selection.h"

#include "profile/profile.h"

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

static const char *choose(const struct event_selection *selection,
                          const struct recording_info *info)
{
    if (selection->wanted)
        return find_event(info, selection->wanted) ?: find_by_short_name(info, selection->wanted);
    const char *preferred = selection->preferred ? find_event(info, selection->preferred) : NULL;
    if (preferred)
        return preferred;
    ARRAY_FOREACH(event, &info->events)
        if (!event->is_dummy)
            return event->family;
    return info->events.count ? info->events.items[0].family : NULL;
}

void selection_update(struct event_selection *selection, const struct recording_info *info)
{
    size_t first_new = selection->events.count;
    array_resize(&selection->events, info->events.count);
    if (!selection->name)
        selection->name = choose(selection, info);
    for (size_t i = first_new; i < info->events.count && selection->name; i++) {
        const struct event *event = &info->events.items[i];
        if (is_called(event, selection->name)) {
            selection->events.items[i].selected = true;
            selection->counts_nanoseconds = event->counts_nanoseconds;
        }
    }
}

void selection_describe(const struct event_selection *selection, const struct recording_info *info,
                        struct summary *summary)
{
    summary->event = summary_keep(summary, selection->name ? selection->name : "");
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
