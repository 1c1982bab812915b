/* What some releases of perf and the kernel write, and what some options leave out. */
#include "reading.h"

#include "perfdata/format.h"
#include "support/profiles.h"

#include <sys/mman.h>

#define ATTR_FREQUENCY (UINT64_C(1) << 10)
#define ATTR_BUILD_ID (UINT64_C(1) << 34)
#define SECOND UINT64_C(1000000000)

enum {
    MISC_HAS_BUILD_ID = 1 << 14,
};

Test(quirks, padding_between_build_ids_is_no_damage)
{
    struct builder builder = {0};
    for (size_t i = 0; i < 2; i++) {
        builder_build_id(&builder, i ? "/a" : "/b", (struct build_id){2, {0xaa, 1}});
        text_append(&builder.build_ids, (char[36]){0}, 36);
    }
    builder_mapping(&builder, 1, (struct mapping_record){7, 7, 1, 2, 3, "/a", .inode = 9});
    struct reading reading = read_built(&builder);
    cr_assert_null(reading.damage, "%s", reading.damage);
    assert_contains(reading.lines.items, "/a id=aa01 ");
    reading_free(&reading);
}

static void assert_flagged_mapping(uint64_t attr_flags, const uint64_t identity[3],
                                   const char *expected)
{
    struct builder builder = {0};
    builder_event(&builder, (struct built_event){.flags = attr_flags});
    builder_begin(&builder, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | MISC_HAS_BUILD_ID);
    for (int word = 0; word < 7; word++)
        builder_put(&builder, word < 4 ? 0 : identity[word - 4], 8);
    builder_put(&builder, PROT_READ | PROT_EXEC, 8);
    builder_put_string(&builder, "/a");
    builder_put_trailer(&builder, 0, 1);
    builder_end(&builder);
    struct reading reading = read_built(&builder);
    assert_contains(reading.lines.items, expected);
    reading_free(&reading);
}

Test(quirks, a_leaked_flag_does_not_turn_an_inode_into_a_build_id)
{
    const uint64_t inode[] = {UINT64_C(1) << 32 | 8, 1234, 0xfedcba98};
    assert_flagged_mapping(0, inode, " id= inode=1234 ");
    assert_flagged_mapping(ATTR_BUILD_ID, inode, " id=01000000d2040000 inode=0 ");
    /* As from perf inject --mmap2-buildids, which leaves the events as they were. */
    const uint64_t injected[] = {UINT64_C(0xddccbbaa00000004), 0, 0};
    assert_flagged_mapping(0, injected, " id=aabbccdd inode=0 ");
}

Test(quirks, a_frequency_is_not_taken_for_a_period)
{
    static const struct {
        uint64_t config, flags;
        const char *period;
    } cases[] = {
        {PERF_COUNT_SW_CPU_CLOCK, ATTR_FREQUENCY, " period=250000 "},
        {PERF_COUNT_SW_PAGE_FAULTS, ATTR_FREQUENCY, " period=1 "},
        {PERF_COUNT_SW_CPU_CLOCK, 0, " period=4000 "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct builder builder = {0};
        builder_event(&builder, (struct built_event){.type = PERF_TYPE_SOFTWARE,
                                                     .config = cases[i].config,
                                                     .period = 4000,
                                                     .fields = PERF_SAMPLE_IP,
                                                     .flags = cases[i].flags});
        builder_sample(&builder, (struct built_sample){.ip = 1});
        struct reading reading = read_built(&builder);
        assert_contains(reading.lines.items, cases[i].period);
        reading_free(&reading);
    }
}

Test(quirks, the_invented_times_of_off_cpu_totals_count_for_nothing)
{
    struct builder builder = {0};
    builder_event(&builder, (struct built_event){.name = "cpu-clock", .type = PERF_TYPE_SOFTWARE});
    builder_event(&builder, (struct built_event){.name = "offcpu-time",
                                                 .type = PERF_TYPE_SOFTWARE,
                                                 .config = PERF_COUNT_SW_BPF_OUTPUT});
    for (uint64_t second = 1; second <= 4; second++)
        builder_sample(&builder, (struct built_sample){.time = second * SECOND, .ip = 1});
    builder_sample(&builder, (struct built_sample){.time = 5 * SECOND, .event = 1, .ip = 1});
    builder_sample(&builder, (struct built_sample){.time = UINT64_MAX << 32, .event = 1, .ip = 1});
    builder_begin(&builder, TYPE_FEATURE, 0);
    builder_put(&builder, FEATURE_SAMPLE_TIME, 8);
    builder_put(&builder, SECOND, 8);
    builder_put(&builder, UINT64_MAX << 32, 8);
    builder_end(&builder);
    builder_write(&builder, "perf.data", CONTAINER_PIPE);
    struct reading reading = read_built(&builder);
    assert_contains(reading.lines.items, "\n5000000000 sample #5 ");
    reading_free(&reading);

    assert_contains(expect_status(0, "--time 0%-50%").err, ": 2 samples of cpu-clock");
    assert_contains(expect_status(0, "-e offcpu-time").err, ": 2 samples of offcpu-time");
    assert_contains(expect_status(2, "-e offcpu-time --time 1,9").err, "leave out --time");
}
