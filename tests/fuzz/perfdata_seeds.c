#include "fuzz.h"

#include "perfdata/format.h"
#include "support/builder.h"
#include "support/support.h"

#define DEFERRED ((uint64_t)-640)

static void add_events(struct builder *builder)
{
    const uint64_t all_fields = ((uint64_t)PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1;
    builder_event(builder, (struct built_event){.name = "cpu_core/cycles/u", .stack_size = 32});
    builder_event(builder, (struct built_event){
                               .fields = all_fields & ~(uint64_t)PERF_SAMPLE_WEIGHT,
                               .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
                               .register_mask = 0xffff,
                               .stack_size = 16,
                           });
    builder_event(builder, (struct built_event){.fields = BUILT_CHAIN_FIELDS, .flags = 1ULL << 38});
    builder_event(builder, (struct built_event){.name = "offcpu-time",
                                                .type = PERF_TYPE_SOFTWARE,
                                                .fields = BUILT_CHAIN_FIELDS | PERF_SAMPLE_RAW});
}

/* Records whose bodies are all 64-bit words, to be bent into shape by the fuzzer. */
static void add_other_records(struct builder *builder)
{
    static const uint32_t types[] = {
        TYPE_DEFERRED_CHAIN,  PERF_RECORD_LOST,       PERF_RECORD_LOST_SAMPLES,
        PERF_RECORD_THROTTLE, PERF_RECORD_UNTHROTTLE, PERF_RECORD_KSYMBOL,
        TYPE_EVENT_UPDATE,    TYPE_TIME_CONVERSION,   TYPE_AUXTRACE,
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        builder_begin(builder, types[i], 0);
        builder_put(builder, 2, 8);
        builder_put(builder, 1, 8);
        builder_put_string(builder, "name");
        builder_put_trailer(builder, 7, 20 + i);
        builder_end(builder);
    }
    builder_append(builder, "ab", 2);
}

static struct builder build_one_of_everything(bool swapped)
{
    static const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_KERNEL, 0x10, DEFERRED, 2};
    static const uint8_t zeroes[28];
    struct builder builder = {.swapped = swapped, .kernel_release = "6.1"};
    add_events(&builder);
    builder_build_id(&builder, "/app", (struct build_id){3, {1, 2, 3}});
    builder_comm(&builder, 1, (struct comm_record){7, 7, "app", true});
    builder_mapping(&builder, 2, (struct mapping_record){7, 7, 0x1000, 0x1000, .path = "/app"});
    builder_fork(&builder, 3, (struct task_record){7, 8, 7, 7, false});
    for (uint32_t i = 0; i < 6; i++) {
        builder_sample(&builder, (struct built_sample){
                                     .time = 10 + (i ^ 1),
                                     .pid = 7,
                                     .tid = 7,
                                     .event = i % 4,
                                     .chain = chain,
                                     .chain_count = COUNT_OF(chain),
                                     .abi = SAMPLE_ABI_64,
                                     .stack = {zeroes, 16},
                                     .counters = {i, 1},
                                     .raw = {zeroes, sizeof zeroes},
                                 });
        if (i % 2)
            builder_end_round(&builder);
    }
    add_other_records(&builder);
    builder_exit(&builder, 40, (struct task_record){7, 7, 1, 1, false});
    return builder;
}

void add_seeds(struct seeds *seeds)
{
    static const enum container containers[] = {
        CONTAINER_FILE,   CONTAINER_PIPE, CONTAINER_COMPRESSED, CONTAINER_COMPRESSED_PIPE,
        CONTAINER_KILLED,
    };
    for (int swapped = 0; swapped < 2; swapped++) {
        struct builder builder = build_one_of_everything(swapped);
        for (size_t i = 0; i < COUNT_OF(containers); i++)
            add_seed_file(seeds, builder_write(&builder, "seed", containers[i]));
        builder_free(&builder);
    }
}
