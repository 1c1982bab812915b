#include "session/selection.h"
#include "support/support.h"

static struct event events[] = {
    {"dummy:u", "dummy:u", .is_dummy = true},
    {"cpu_core/cycles/", .family = "cycles"},
    {"cpu_atom/cycles/", .family = "cycles"},
    {"cpu-clock:k", .family = "cpu-clock:k"},
    {"cpu-clock:u", .family = "cpu-clock:u"},
    {"sched:sched_switch", .family = "sched:sched_switch"},
};

static struct recording_info info = {.events = {events, COUNT_OF(events), 0}};

/* `expected` has an x for each event that is chosen. */
static void assert_chosen(const char *wanted, const char *preferred, const char *expected)
{
    struct event_selection selection = {.wanted = wanted, .preferred = preferred};
    char chosen[COUNT_OF(events) + 1] = "";
    for (uint32_t i = 0; i < info.events.count; i++)
        chosen[i] = selection_count(&selection, &info, i) ? 'x' : '.';
    cr_assert_str_eq(chosen, expected);
    array_free(&selection.events);
}

Test(selection, the_default_is_the_first_real_event_with_all_its_parts)
{
    assert_chosen(NULL, NULL, ".xx...");
    info.events.count = 1;
    assert_chosen(NULL, NULL, "x");
}

Test(selection, an_event_is_named_exactly_by_family_or_without_modifiers)
{
    assert_chosen("cpu_atom/cycles/", NULL, "..x...");
    assert_chosen("cycles", NULL, ".xx...");
    assert_chosen("cpu-clock:u", NULL, "....x.");
    assert_chosen("cpu-clock", NULL, "...x..");
    assert_chosen("sched:sched_switch", NULL, ".....x");
    assert_chosen("sched", NULL, "......");
}

Test(selection, a_short_name_finds_an_event_if_it_fits_only_one)
{
    assert_chosen("sched_switch", NULL, ".....x");
    assert_chosen("switch", NULL, "......");
    events[3].name = events[3].family = "context-switches/period=1/u";
    assert_chosen("context-switches", NULL, "...x..");
    events[3].name = events[3].family = "cpu/mem-loads,ldlat=30/P";
    assert_chosen("mem-loads", NULL, "...x..");
    events[3].name = events[3].family = "probe:sched_switch/period=1/";
    assert_chosen("probe:sched_switch", NULL, "...x..");
    assert_chosen("sched_switch", NULL, "......");
}

Test(selection, a_merged_recording_follows_the_one_before_unless_told_otherwise)
{
    assert_chosen(NULL, "cpu-clock:u", "....x.");
    assert_chosen(NULL, "page-faults", ".xx...");
    assert_chosen("cycles", "cpu-clock:u", ".xx...");
}

Test(selection, takes_in_late_events_and_counts_the_others_by_family)
{
    struct event_selection selection = {.wanted = "cpu-clock:u"};
    info.events.count = 3;
    cr_assert(!selection_count(&selection, &info, 1) && !selection_count(&selection, &info, 2));
    info.events.count = COUNT_OF(events);
    cr_assert(selection_count(&selection, &info, 4));
    struct summary summary = {0};
    selection_describe(&selection, &info, &summary);
    cr_assert_str_eq(summary.event, "cpu-clock:u");
    cr_assert_eq(summary.other_events.count, 1);
    cr_assert_str_eq(summary.other_events.items[0].name, "cycles");
    cr_assert_eq(summary.other_events.items[0].samples, 2);
    summary_free(&summary);
    array_free(&selection.events);
}
