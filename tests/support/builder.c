/* The builder's records. builder_write.c has the containers. */
#include "support/builder.h"

#include "perfdata/format.h"
#include "support/encoder.h"

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

enum {
    FORMAT_LOST = 1 << 4,
    BRANCH_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
    MISC_MAPPING_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
    ATTR_BUILD_ID_BIT = 34,
};

uint32_t builder_event(struct builder *builder, struct built_event event)
{
    event.fields = event.fields ? event.fields : BUILT_DWARF_FIELDS;
    event.register_mask = event.register_mask ? event.register_mask : 0xff0fff;
    event.stack_size = event.stack_size ? event.stack_size : 8192;
    array_push(&builder->events, event);
    return (uint32_t)builder->events.count - 1;
}

void builder_build_id(struct builder *builder, const char *path, struct build_id id)
{
    struct encoder out = {&builder->build_ids, builder->swapped};
    size_t start =
        encode_record_start(out, TYPE_BUILD_ID, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE);
    encode(out, UINT32_MAX, 4);
    text_append(out.bytes, id.bytes, sizeof id.bytes);
    encode(out, id.size, 1);
    encode_zeroes(out, 3);
    encode_string(out, path);
    encode_record_end(out, start);
}

static struct encoder output(struct builder *builder)
{
    return (struct encoder){&builder->bytes, builder->swapped};
}

void builder_begin(struct builder *builder, uint32_t type, uint16_t misc)
{
    if (builder->events.count == 0)
        builder_event(builder, (struct built_event){.name = "cpu-clock",
                                                    .type = PERF_TYPE_SOFTWARE,
                                                    .config = PERF_COUNT_SW_CPU_CLOCK});
    size_t offset = encode_record_start(output(builder), type, misc);
    array_push(&builder->records, (struct built_record){.offset = offset, .cpu = builder->cpu});
}

void builder_put(struct builder *builder, uint64_t value, size_t size)
{
    encode(output(builder), value, size);
}

void builder_put_string(struct builder *builder, const char *string)
{
    encode_string(output(builder), string);
}

void builder_end(struct builder *builder)
{
    struct built_record *record = array_last(&builder->records);
    record->size = builder->bytes.count - record->offset;
    cr_assert(record->size <= RECORD_SIZE_MAX);
    encode_record_end(output(builder), record->offset);
}

void builder_append(struct builder *builder, const void *data, size_t size)
{
    text_append(&builder->bytes, data, size);
    array_last(&builder->records)->size += size;
}

static void put_if(struct builder *builder, uint64_t present, uint64_t value)
{
    if (present)
        builder_put(builder, value, 8);
}

static void put_pair(struct builder *builder, int32_t first, int32_t second)
{
    builder_put(builder, (uint32_t)first, 4);
    builder_put(builder, (uint32_t)second, 4);
}

void builder_put_trailer(struct builder *builder, int32_t tid, uint64_t time)
{
    uint64_t fields = builder->events.items[0].fields;
    if (fields & PERF_SAMPLE_TID)
        put_pair(builder, tid, tid);
    put_if(builder, fields & PERF_SAMPLE_TIME, time);
    put_if(builder, fields & PERF_SAMPLE_ID, 1);
    put_if(builder, fields & PERF_SAMPLE_STREAM_ID, 1);
    if (fields & PERF_SAMPLE_CPU)
        put_pair(builder, (int32_t)builder->cpu, 0);
    put_if(builder, fields & PERF_SAMPLE_IDENTIFIER, 1);
}

static void put_counters(struct builder *builder, uint64_t format,
                         const struct built_sample *sample)
{
    bool is_group = format & PERF_FORMAT_GROUP;
    size_t first = is_group ? 0 : sample->event;
    size_t count = is_group ? builder->events.count : 1;
    builder_put(builder, is_group ? count : sample->counters[first], 8);
    put_if(builder, format & PERF_FORMAT_TOTAL_TIME_ENABLED, 777);
    put_if(builder, format & PERF_FORMAT_TOTAL_TIME_RUNNING, 777);
    for (size_t event = first; event < first + count; event++) {
        put_if(builder, is_group, sample->counters[event]);
        put_if(builder, format & PERF_FORMAT_ID, event + 1);
        put_if(builder, format & FORMAT_LOST, 0);
    }
}

static void put_one_branch(struct builder *builder, const struct built_event *event)
{
    uint64_t group_type = 0;
    ARRAY_FOREACH(member, &builder->events)
        group_type |= member->branch_type;
    builder_put(builder, 1, 8);
    put_if(builder, event->branch_type & BRANCH_INDEX, 777);
    encode_zeroes(output(builder), 24);
    put_if(builder, group_type & BRANCH_COUNTERS, 777);
}

static void put_registers(struct builder *builder, uint64_t mask, const struct built_sample *sample)
{
    builder_put(builder, sample->abi, 8);
    for (unsigned bit = 0; sample->abi != SAMPLE_ABI_NONE && bit < 64; bit++)
        put_if(builder, mask >> bit & 1, sample->registers[bit]);
}

static void put_stack(struct builder *builder, size_t capacity, struct bytes stack)
{
    builder_put(builder, capacity, 8);
    size_t valid = MIN(stack.size, capacity);
    text_append(&builder->bytes, stack.data, valid);
    encode_zeroes(output(builder), capacity - valid);
    put_if(builder, capacity, valid);
}

static void put_leading_fields(struct builder *builder, uint64_t fields,
                               const struct built_sample *sample)
{
    put_if(builder, fields & PERF_SAMPLE_IDENTIFIER, sample->event + 1);
    put_if(builder, fields & PERF_SAMPLE_IP, sample->ip);
    if (fields & PERF_SAMPLE_TID)
        put_pair(builder, sample->pid, sample->tid);
    put_if(builder, fields & PERF_SAMPLE_TIME, sample->time);
    put_if(builder, fields & PERF_SAMPLE_ADDR, 777);
    put_if(builder, fields & PERF_SAMPLE_ID, sample->event + 1);
    put_if(builder, fields & PERF_SAMPLE_STREAM_ID, 777);
    if (fields & PERF_SAMPLE_CPU)
        put_pair(builder, (int32_t)builder->cpu, 0);
    put_if(builder, fields & PERF_SAMPLE_PERIOD, sample->period ? sample->period : 1);
}

static void put_trailing_fields(struct builder *builder, uint64_t fields)
{
    put_if(builder, fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT), 777);
    put_if(builder, fields & PERF_SAMPLE_DATA_SRC, 777);
    put_if(builder, fields & PERF_SAMPLE_TRANSACTION, 777);
    put_if(builder, fields & PERF_SAMPLE_REGS_INTR, PERF_SAMPLE_REGS_ABI_64); /* an empty mask */
    put_if(builder, fields & PERF_SAMPLE_PHYS_ADDR, 777);
    put_if(builder, fields & PERF_SAMPLE_CGROUP, 777);
    put_if(builder, fields & PERF_SAMPLE_DATA_PAGE_SIZE, 777);
    put_if(builder, fields & PERF_SAMPLE_CODE_PAGE_SIZE, 777);
    put_if(builder, fields & PERF_SAMPLE_AUX, 8);
    put_if(builder, fields & PERF_SAMPLE_AUX, 777);
}

void builder_sample(struct builder *builder, struct built_sample sample)
{
    static const uint16_t modes[2][2] = {
        {PERF_RECORD_MISC_USER, PERF_RECORD_MISC_KERNEL},
        {PERF_RECORD_MISC_GUEST_USER, PERF_RECORD_MISC_GUEST_KERNEL},
    };
    builder_begin(builder, PERF_RECORD_SAMPLE,
                  modes[sample.in_guest][sample.in_kernel] |
                      (sample.has_exact_ip ? PERF_RECORD_MISC_EXACT_IP : 0));
    const struct built_event *event = &builder->events.items[sample.event];
    uint64_t fields = event->fields;
    put_leading_fields(builder, fields, &sample);
    if (fields & PERF_SAMPLE_READ)
        put_counters(builder, event->read_format, &sample);
    put_if(builder, fields & PERF_SAMPLE_CALLCHAIN, sample.chain_count);
    for (size_t i = 0; i < sample.chain_count; i++)
        put_if(builder, fields & PERF_SAMPLE_CALLCHAIN, sample.chain[i]);
    if (fields & PERF_SAMPLE_RAW) {
        builder_put(builder, sample.raw.size, 4);
        text_append(&builder->bytes, sample.raw.data, sample.raw.size);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        put_one_branch(builder, event);
    if (fields & PERF_SAMPLE_REGS_USER)
        put_registers(builder, event->register_mask, &sample);
    if (fields & PERF_SAMPLE_STACK_USER)
        put_stack(builder, sample.abi == SAMPLE_ABI_NONE ? 0 : event->stack_size, sample.stack);
    put_trailing_fields(builder, fields);
    builder_end(builder);
}

void builder_mapping(struct builder *builder, uint64_t time, struct mapping_record mapping)
{
    unsigned misc = mapping.kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    misc |= mapping.executable ? 0 : PERF_RECORD_MISC_MMAP_DATA;
    misc |= mapping.build_id.size ? MISC_MAPPING_BUILD_ID : 0;
    builder_begin(builder, PERF_RECORD_MMAP2, (uint16_t)misc);
    put_pair(builder, mapping.pid, mapping.tid);
    builder_put(builder, mapping.start, 8);
    builder_put(builder, mapping.length, 8);
    builder_put(builder, mapping.file_offset, 8);
    if (mapping.build_id.size) {
        builder->events.items[0].flags |= UINT64_C(1) << ATTR_BUILD_ID_BIT;
        builder_put(builder, mapping.build_id.size, 1);
        encode_zeroes(output(builder), 3);
        text_append(&builder->bytes, mapping.build_id.bytes, BUILD_ID_MAX);
    } else {
        put_pair(builder, (int32_t)major(mapping.device), (int32_t)minor(mapping.device));
        builder_put(builder, mapping.inode, 8);
        builder_put(builder, mapping.generation, 8);
    }
    put_pair(builder, PROT_READ | (mapping.executable ? PROT_EXEC : 0),
             MAP_PRIVATE | (mapping.huge_pages ? MAP_HUGETLB : 0));
    builder_put_string(builder, mapping.path);
    builder_put_trailer(builder, mapping.tid, mapping.synthesized ? 0 : time);
    builder_end(builder);
}

void builder_comm(struct builder *builder, uint64_t time, struct comm_record comm)
{
    builder_begin(builder, PERF_RECORD_COMM, comm.exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
    put_pair(builder, comm.pid, comm.tid);
    builder_put_string(builder, comm.name);
    builder_put_trailer(builder, comm.tid, time);
    builder_end(builder);
}

static void put_task(struct builder *builder, uint32_t type, uint64_t time, struct task_record task)
{
    builder_begin(builder, type, task.synthesized ? PERF_RECORD_MISC_FORK_EXEC : 0);
    put_pair(builder, task.pid, task.parent_pid);
    put_pair(builder, task.tid, task.parent_tid);
    builder_put(builder, time, 8);
    builder_put_trailer(builder, task.parent_tid, time);
    builder_end(builder);
}

void builder_fork(struct builder *builder, uint64_t time, struct task_record task)
{
    put_task(builder, PERF_RECORD_FORK, time, task);
}

void builder_exit(struct builder *builder, uint64_t time, struct task_record task)
{
    put_task(builder, PERF_RECORD_EXIT, time, task);
}

void builder_end_round(struct builder *builder)
{
    builder_begin(builder, TYPE_FINISHED_ROUND, 0);
    builder_end(builder);
}

void builder_free(struct builder *builder)
{
    array_free(&builder->events);
    array_free(&builder->bytes);
    array_free(&builder->records);
    array_free(&builder->build_ids);
}
