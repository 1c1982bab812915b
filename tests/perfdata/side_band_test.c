#include "reading.h"

#include "perfdata/event_name.h"

enum {
    ATTR_EXCLUDE_KERNEL = 1 << 5,
    ATTR_FREQUENCY = 1 << 10,
    MISC_DROPPED_BY_FILTER = 1 << 15,
};

Test(side_band, a_mapping_has_its_own_build_id_or_else_the_tables)
{
    struct builder builder = {0};
    builder_build_id(&builder, "/a", (struct build_id){2, {0xaa, 1}});
    builder_build_id(&builder, "/b", (struct build_id){1, {1}});
    builder_build_id(&builder, "/b", (struct build_id){1, {2}}); /* so neither can be trusted */
    builder_build_id(&builder, "[kernel.kallsyms]", (struct build_id){1, {0xcc}});
    builder_mapping(&builder, 0,
                    (struct mapping_record){-1, 0, 8, 8, 8, "[kernel.kallsyms]_text",
                                            .executable = true, .kernel = true});
    builder_mapping(&builder, 1, (struct mapping_record){7, 7, 1, 2, 3, "/a", .inode = 9});
    builder_mapping(&builder, 2,
                    (struct mapping_record){7, 7, 1, 2, 3, "/a", .build_id = {1, {0xbb}}});
    builder_mapping(&builder, 3, (struct mapping_record){7, 7, 1, 2, 3, "/b", .huge_pages = true});
    assert_lines(&builder, "0 mapping -1 8+8@8 [kernel.kallsyms]_text id=cc inode=0 executable "
                           "kernel synthesized\n"
                           "1 mapping 7 1+2@3 /a id=aa01 inode=9\n"
                           "2 mapping 7 1+2@3 /a id=bb inode=0\n"
                           "3 mapping 7 1+2@3 /b id= inode=0 huge\n");
}

static void add_short_mapping(struct builder *builder, uint32_t type, uint16_t misc, uint64_t time)
{
    builder_begin(builder, type, misc);
    for (int word = 0; word < (type == PERF_RECORD_MMAP ? 4 : 7); word++)
        builder_put(builder, 0, 8);
    builder_put_string(builder, "/usr/bin/true");
    builder_put_trailer(builder, 0, time);
    builder_end(builder);
}

Test(side_band, old_mapping_records_are_read_and_those_of_guests_are_not)
{
    struct builder builder = {0};
    add_short_mapping(&builder, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, 1);
    add_short_mapping(&builder, PERF_RECORD_MMAP, PERF_RECORD_MISC_GUEST_KERNEL, 2);
    add_short_mapping(&builder, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 3); /* RHEL 7 */
    assert_lines(&builder, "1 mapping 0 0+0@0 /usr/bin/true id= inode=0 executable\n"
                           "3 mapping 0 0+0@0 /usr/bin/true id= inode=0 executable\n");
}

Test(side_band, tasks_and_kernel_symbols)
{
    struct builder builder = {0};
    builder_fork(&builder, 0, (struct task_record){5, 5, 1, 1, false});
    builder_fork(&builder, 1, (struct task_record){6, 6, 1, 1, true});
    builder_fork(&builder, 2, (struct task_record){7, 8, 9, 10, false});
    builder_begin(&builder, PERF_RECORD_KSYMBOL, 0);
    builder_put(&builder, 0x100, 8);
    builder_put(&builder, 0x20, 4);
    builder_put(&builder, PERF_RECORD_KSYMBOL_TYPE_BPF, 2);
    builder_put(&builder, PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER, 2);
    builder_put_string(&builder, "bpf_prog_1");
    builder_put_trailer(&builder, 0, 3);
    builder_end(&builder);
    assert_lines(&builder, "0 fork 5/5 of 1/1 synthesized\n1 fork 6/6 of 1/1 synthesized\n"
                           "2 fork 7/8 of 9/10\n3 symbol 100+20 bpf_prog_1 removed\n");
}

Test(side_band, the_parts_of_a_hybrid_event_share_a_family)
{
    static const char *const cases[][2] = {
        {"cpu_core/cycles/", "cycles"},
        {"cpu_atom/cycles/Pu", "cycles:Pu"},
        {"cpu_lowpower/cycles:ppp/", "cycles:ppp"},
        {"armv8_cortex_a53/instructions/", "instructions"},
        {"cpu/event=0x3c/", "cpu/event=0x3c/"},
        {"uncore_imc_0/reads/", "uncore_imc_0/reads/"},
        {"cpu_core/", "cpu_core/"},
        {"sched:sched_switch", "sched:sched_switch"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *family = event_family(cases[i][0]);
        cr_assert_str_eq(family, cases[i][1]);
        free(family);
    }
}

Test(side_band, events_without_names_are_named_apart)
{
    static const struct built_event events[] = {
        {"cycles:u", PERF_TYPE_HARDWARE, 4ULL << 32, .flags = ATTR_EXCLUDE_KERNEL},
        {"dummy", PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY},
        {"tracepoint:42", PERF_TYPE_TRACEPOINT, .config = 42},
        {"r1a8", PERF_TYPE_RAW, .config = 0x1a8},
        {"type-9/config=0x3/u", 9, 3, .flags = ATTR_EXCLUDE_KERNEL},
    };
    struct builder builder = {.swapped = true};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        builder_event(&builder, events[i]);
    struct reading reading = read_whole(builder_write(&builder, "killed", CONTAINER_KILLED));
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        const struct event *event = &reading.info->events.items[i];
        cr_assert_str_eq(event->name, events[i].name);
        cr_assert_eq(event->is_dummy, i == 1);
        cr_assert_eq(event->tracepoint != NULL, i == 2);
    }
    reading_free(&reading);
    builder_free(&builder);
}

static void add_lost(struct builder *builder, uint32_t type, uint16_t misc, uint64_t time,
                     uint64_t count)
{
    builder_begin(builder, type, misc);
    if (type == PERF_RECORD_LOST)
        builder_put(builder, 1, 8);
    builder_put(builder, count, 8);
    builder_put_trailer(builder, 7, time);
    builder_end(builder);
}

Test(side_band, losses_that_perf_repeats_at_the_end_count_once)
{
    struct builder builder = {0};
    add_lost(&builder, PERF_RECORD_LOST, 0, 1, 10);
    add_lost(&builder, PERF_RECORD_LOST, 0, 2, 20);
    add_lost(&builder, PERF_RECORD_LOST_SAMPLES, 0, 3, 400); /* by the hardware */
    add_lost(&builder, PERF_RECORD_LOST_SAMPLES, 0, 0, 32);
    add_lost(&builder, PERF_RECORD_LOST_SAMPLES, MISC_DROPPED_BY_FILTER, 0, 5000);
    struct reading reading = read_built(&builder);
    cr_assert_eq(reading.info->lost_samples, 432);
    reading_free(&reading);
}

static void add_throttle(struct builder *builder, uint32_t type, uint64_t time, uint64_t stream)
{
    builder_begin(builder, type, 0);
    builder_put(builder, time, 8);
    builder_put(builder, 1, 8);
    builder_put(builder, stream, 8);
    builder_put_trailer(builder, 7, time);
    builder_end(builder);
}

Test(side_band, throttled_samples_follow_from_the_rate_and_the_time_until_the_next_tick)
{
    const uint64_t ms = 1000000;
    struct builder builder = {0};
    builder_event(&builder, (struct built_event){.period = 10000, .flags = ATTR_FREQUENCY});
    add_throttle(&builder, PERF_RECORD_UNTHROTTLE, 1 * ms, 1);
    add_throttle(&builder, PERF_RECORD_THROTTLE, 2 * ms, 1);
    add_throttle(&builder, PERF_RECORD_THROTTLE, 3 * ms, 2);
    add_throttle(&builder, PERF_RECORD_UNTHROTTLE, 5 * ms, 1);
    add_throttle(&builder, PERF_RECORD_UNTHROTTLE, 900 * ms, 2); /* it slept meanwhile */
    struct reading reading = read_built(&builder);
    cr_assert_eq(reading.info->throttles, 2);
    cr_assert_eq(reading.info->throttled_samples, 30 + 100);
    reading_free(&reading);
}
