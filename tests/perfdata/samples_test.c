#include "reading.h"

#include "perfdata/format.h"

#include <elf.h>

#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define USER ((uint64_t)PERF_CONTEXT_USER)
#define DEFERRED ((uint64_t)-640)

enum {
    ATTR_INHERIT = 1 << 1,
    FORMAT_LOST = 1 << 4,
};

Test(samples, any_choice_of_fields_leaves_the_used_ones_in_place)
{
    const uint64_t needed = BUILT_DWARF_FIELDS & ~(uint64_t)PERF_SAMPLE_IDENTIFIER;
    const uint64_t chain[] = {0xa, 0xb};
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        uint64_t fields = needed | (next_random(&seed) % PERF_SAMPLE_WEIGHT_STRUCT);
        if (round % 2)
            fields = (fields & ~(uint64_t)PERF_SAMPLE_WEIGHT) | PERF_SAMPLE_WEIGHT_STRUCT;
        if (!(fields & PERF_SAMPLE_IDENTIFIER))
            fields |= PERF_SAMPLE_ID;
        struct builder builder = {.swapped = next_random(&seed) % 2};
        for (int event = 0; event < 2; event++)
            builder_event(&builder, (struct built_event){
                                        .fields = fields,
                                        .read_format = next_random(&seed) % 32,
                                        .branch_type = next_random(&seed) & (1 << 17 | 1 << 19),
                                        .register_mask = 0x181,
                                        .stack_size = 16,
                                    });
        builder_comm(&builder, 4, (struct comm_record){7, 8, "app", false});
        builder_sample(&builder,
                       (struct built_sample){
                           5, 7, 8, .event = 1, .ip = 0x99, .period = 3, .chain = chain,
                           .chain_count = 2, .abi = SAMPLE_ABI_64,
                           .registers = {1, [7] = 2, [8] = 3}, .stack = {(const uint8_t *)chain, 8},
                           .counters = {0, 3}, .raw = {(const uint8_t *)"abcd", 4}});
        assert_lines(&builder, "4 comm 7/8 app\n5 sample #0 7/8 event=1 period=3 ip=99 chain=a,b "
                               "registers=1,2,3 stack=8/16:");
    }
}

Test(samples, missing_fields_have_defaults)
{
    struct builder builder = {0};
    builder_event(&builder, (struct built_event){.fields = PERF_SAMPLE_IP, .period = 4000});
    builder_sample(&builder, (struct built_sample){.time = 9, .ip = 0x10});
    assert_lines(&builder, "0 sample #0 -1/-1 event=0 period=4000 ip=10\n");
}

Test(samples, vector_registers_are_stepped_over)
{
    static const uint64_t body[] = {2 | 4, 0x11, 2, 1, 1, 1, 7, 7, 7, 8, 0x22, 8};
    struct builder builder = {0};
    builder_event(&builder,
                  (struct built_event){.fields = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                       .register_mask = 1});
    builder_begin(&builder, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    for (size_t i = 0; i < COUNT_OF(body); i++)
        builder_put(&builder, body[i], 8);
    builder_end(&builder);
    assert_lines(&builder, "0 sample #0 -1/-1 event=0 period=0 ip=0 registers=11 stack=8/8:");
}

static struct builder build_group(uint64_t flags)
{
    struct builder builder = {0};
    for (int event = 0; event < 2; event++)
        builder_event(&builder, (struct built_event){
                                    .fields = BUILT_CHAIN_FIELDS | PERF_SAMPLE_READ,
                                    .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | FORMAT_LOST,
                                    .flags = flags,
                                });
    return builder;
}

Test(samples, a_group_read_gives_each_member_what_it_gained)
{
    struct builder builder = build_group(0);
    builder_sample(&builder, (struct built_sample){1, 7, 7, .counters = {10, 100}});
    builder_sample(&builder, (struct built_sample){2, 7, 8, .counters = {25, 100}});
    builder_sample(&builder, (struct built_sample){3, 7, 7, .counters = {25, 100}});
    builder_sample(&builder, (struct built_sample){4, 7, 7, .counters = {25, 130}});
    assert_lines(&builder, "1 sample #0 7/7 event=0 period=10 ip=0\n"
                           "1 sample #0 7/7 event=1 period=100 ip=0\n"
                           "2 sample #1 7/8 event=0 period=15 ip=0\n"
                           "4 sample #3 7/7 event=1 period=30 ip=0\n");
}

Test(samples, inherited_counters_count_by_thread)
{
    struct builder builder = build_group(ATTR_INHERIT);
    builder_sample(&builder, (struct built_sample){1, 7, 7, .counters = {10}});
    builder_sample(&builder, (struct built_sample){2, 7, 8, .counters = {12}});
    builder_sample(&builder, (struct built_sample){3, 7, 7, .counters = {30}});
    assert_lines(&builder, "1 sample #0 7/7 event=0 period=10 ip=0\n"
                           "2 sample #1 7/8 event=0 period=12 ip=0\n"
                           "3 sample #2 7/7 event=0 period=20 ip=0\n");
}

static void add_deferring(struct builder *builder, uint64_t time, int32_t tid, uint64_t cookie)
{
    const uint64_t chain[] = {KERNEL, time, DEFERRED, cookie};
    builder_sample(builder, (struct built_sample){time, tid, tid, .in_kernel = true, .chain = chain,
                                                  .chain_count = COUNT_OF(chain)});
}

static void add_user_part(struct builder *builder, uint64_t time, int32_t tid, uint64_t cookie)
{
    builder_begin(builder, TYPE_DEFERRED_CHAIN, PERF_RECORD_MISC_USER);
    builder_put(builder, cookie, 8);
    builder_put(builder, 2, 8);
    builder_put(builder, 0xa0 + cookie, 8);
    builder_put(builder, 0xb0 + cookie, 8);
    builder_put_trailer(builder, tid, time);
    builder_end(builder);
}

Test(samples, deferred_chains_arrive_whole_and_no_sample_is_lost_waiting)
{
    for (int swapped = 0; swapped < 2; swapped++) {
        struct builder builder = {.swapped = swapped};
        builder_event(&builder,
                      (struct built_event){.fields = BUILT_CHAIN_FIELDS, .flags = 3ULL << 38});
        add_deferring(&builder, 1, 7, 1); /* its user part is lost */
        add_deferring(&builder, 2, 7, 2);
        add_deferring(&builder, 3, 8, 2); /* exits first */
        add_deferring(&builder, 4, 7, 2);
        add_deferring(&builder, 5, 9, 2); /* outlasts the recording */
        add_user_part(&builder, 6, 7, 2);
        builder_exit(&builder, 7, (struct task_record){8, 8, 1, 1, false});
        assert_lines(&builder, "1 sample #0 7/7 event=0 period=1 ip=0 chain=ffffffffffffff80,1\n"
                               "2 sample #1 7/7 event=0 period=1 ip=0 "
                               "chain=ffffffffffffff80,2,fffffffffffffe00,a2,b2\n"
                               "4 sample #3 7/7 event=0 period=1 ip=0 "
                               "chain=ffffffffffffff80,4,fffffffffffffe00,a2,b2\n"
                               "7 exit 8/8 of 1/1\n"
                               "3 sample #2 8/8 event=0 period=1 ip=0 chain=ffffffffffffff80,3\n"
                               "5 sample #4 9/9 event=0 period=1 ip=0 chain=ffffffffffffff80,5\n");
    }
}

Test(samples, off_cpu_samples_read_alike_in_both_layouts)
{
    const uint64_t chain[] = {USER, 0xa, 0xb};
    const struct {
        int32_t pid, tid;
        uint64_t period, count, chain[3], cgroup, padding;
    } packed = {7, 8, 5000, 3, {USER, 0xa, 0xb}, 0, 0};
    const struct built_sample samples[] = {
        {9, 7, 8, .ip = 0xa, .period = 5000, .chain = chain, .chain_count = 3},
        {9, .raw = {(const uint8_t *)&packed, sizeof packed - 4}},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct builder builder = {0};
        builder_event(&builder, (struct built_event){
                                    .name = "offcpu-time",
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_BPF_OUTPUT,
                                    .fields = BUILT_CHAIN_FIELDS | (i ? PERF_SAMPLE_RAW : 0),
                                });
        builder_sample(&builder, samples[i]);
        struct reading reading = read_built(&builder);
        cr_assert_str_eq(reading.lines.items,
                         "9 sample #0 7/8 event=0 period=5000 ip=a chain=fffffffffffffe00,a,b\n");
        cr_assert(reading.info->events.items[0].counts_nanoseconds);
        reading_free(&reading);
    }
}

Test(samples, a_killed_recordings_machine_is_told_from_its_registers)
{
    static const struct {
        uint64_t mask, slot_10, slot_11;
        uint16_t machine;
    } cases[] = {
        {0xff0fff, 0, 0, EM_X86_64}, {0x1ffffffff, 0, 0, EM_AARCH64}, {0xffff, 0x73, 0x7b, EM_386},
        {0xffff, 5, 6, EM_ARM},      {0x180, 0, 0, EM_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct builder builder = {0};
        builder_event(&builder, (struct built_event){.register_mask = cases[i].mask});
        builder_sample(&builder, (struct built_sample){
                                     .abi = SAMPLE_ABI_32,
                                     .registers = {[10] = cases[i].slot_10, cases[i].slot_11},
                                 });
        struct reading reading = read_whole(builder_write(&builder, "killed", CONTAINER_KILLED));
        cr_assert_eq(reading.info->elf_machine, cases[i].machine, "case %zu", i);
        reading_free(&reading);
        builder_free(&builder);
    }
}
