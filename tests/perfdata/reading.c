#include "reading.h"

#include "base/numbers.h"
#include "base/table.h"

#include <inttypes.h>
#include <sys/stat.h>

static void describe_words(struct text *line, const char *label, struct words words)
{
    for (size_t i = 0; i < words.count; i++)
        text_printf(line, "%s%" PRIx64, i ? "," : label, words_get(words, i));
}

static void describe_sample(struct text *line, const struct sample_record *sample)
{
    text_printf(line, "sample #%" PRIu64 " %d/%d event=%u period=%" PRIu64 " ip=%" PRIx64,
                sample->number, sample->pid, sample->tid, sample->event, sample->period,
                sample->ip);
    describe_words(line, " chain=", sample->chain);
    describe_words(line, " registers=", sample->registers);
    if (sample->stack_capacity)
        text_printf(line, " stack=%zu/%u:%" PRIx64, sample->stack.size, sample->stack_capacity,
                    hash_bytes(sample->stack.data, sample->stack.size));
}

static void describe_mapping(struct text *line, const struct mapping_record *mapping)
{
    text_printf(line,
                "mapping %d %" PRIx64 "+%" PRIx64 "@%" PRIx64 " %s id=%s inode=%" PRIu64 "%s%s%s%s",
                mapping->pid, mapping->start, mapping->length, mapping->file_offset, mapping->path,
                build_id_format(&mapping->build_id).hex, mapping->inode,
                mapping->executable ? " executable" : "", mapping->kernel ? " kernel" : "",
                mapping->huge_pages ? " huge" : "", mapping->synthesized ? " synthesized" : "");
}

static void describe(struct text *line, const struct record *record)
{
    text_printf(line, "%" PRIu64 " ", record->time);
    switch (record->kind) {
    case RECORD_STORED_NAME:
        break;
    case RECORD_SAMPLE:
        describe_sample(line, &record->sample);
        break;
    case RECORD_MAPPING:
        describe_mapping(line, &record->mapping);
        break;
    case RECORD_COMM:
        text_printf(line, "%s %d/%d %s", record->comm.exec ? "exec" : "comm", record->comm.pid,
                    record->comm.tid, record->comm.name);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        text_printf(line, "%s %d/%d of %d/%d%s", record->kind == RECORD_FORK ? "fork" : "exit",
                    record->task.pid, record->task.tid, record->task.parent_pid,
                    record->task.parent_tid, record->task.synthesized ? " synthesized" : "");
        break;
    case RECORD_SWITCH:
        text_printf(line, "%s %d/%d", record->context_switch.leaves ? "out" : "in",
                    record->context_switch.pid, record->context_switch.tid);
        break;
    case RECORD_KERNEL_SYMBOL:
        text_printf(line, "symbol %" PRIx64 "+%" PRIx64 " %s%s", record->kernel_symbol.start,
                    record->kernel_symbol.length, record->kernel_symbol.name,
                    record->kernel_symbol.removed ? " removed" : "");
        break;
    }
    text_append_string(line, "\n");
}

struct reading read_rest(struct recording *recording)
{
    struct reading reading = {recording, recording_info(recording), .in_order = true};
    uint64_t latest = 0;
    for (struct record record; recording_next(recording, &record);) {
        describe(&reading.lines, &record);
        reading.samples += record.kind == RECORD_SAMPLE;
        reading.in_order &= record.time == 0 || record.time >= latest;
        latest = MAX(latest, record.time);
        recording_release_all(recording);
    }
    text_string(&reading.lines);
    const struct error *damage = recording_damage(recording);
    reading.damage = damage ? damage->message : NULL;
    return reading;
}

struct reading read_whole(const char *path)
{
    struct error error;
    struct recording *recording = recording_open(path, &error);
    cr_assert(recording, "%s", error.message);
    return read_rest(recording);
}

struct reading read_built(struct builder *builder)
{
    const char *path = builder_write(builder, "built.data", CONTAINER_FILE);
    builder_free(builder);
    return read_whole(path);
}

void assert_lines(struct builder *builder, const char *expected)
{
    struct reading reading = read_built(builder);
    cr_assert_null(reading.damage, "%s", reading.damage);
    if (ends_with(expected, "\n"))
        cr_assert_str_eq(reading.lines.items, expected, "%s", reading.lines.items);
    else
        cr_assert(starts_with(reading.lines.items, expected), "%s", reading.lines.items);
    reading_free(&reading);
}

void reading_free(struct reading *reading)
{
    recording_close(reading->recording);
    array_free(&reading->lines);
}

const char *through_pipe(const char *path)
{
    cr_assert_eq(run_command("rm -f fifo && mkfifo fifo && { cat %s >fifo & }", path).status, 0);
    return scratch_path("fifo");
}

enum {
    CPUS = 3,
    SAMPLES_PER_DRAIN = 8,
    ROUND_NS = 1000,
};

/* Each buffer is drained later than the one before, so a round overlaps the next. */
static void add_drain(struct builder *builder, unsigned round, uint32_t stack_size, uint64_t *seed)
{
    uint64_t stack[1024];
    for (unsigned i = 0; i < SAMPLES_PER_DRAIN; i++) {
        for (size_t word = 0; word < COUNT_OF(stack); word++)
            stack[word] = word < 4 ? next_random(seed) : word;
        uint64_t time = 100 + ROUND_NS * round + 301 * builder->cpu + 120 * i;
        builder_sample(builder, (struct built_sample){
                                    .time = 4 * time + builder->cpu,
                                    .pid = 7,
                                    .tid = 7 + (int32_t)builder->cpu,
                                    .ip = 0x1000 + i,
                                    .abi = SAMPLE_ABI_64,
                                    .registers = {[BUILT_X86_SP] = time, [BUILT_X86_IP] = 0x1000},
                                    .stack = {(const uint8_t *)stack, stack_size - 8 * (i % 2)},
                                });
    }
}

struct builder build_workload(unsigned rounds, uint32_t stack_size, bool swapped, bool markers)
{
    struct builder builder = {.swapped = swapped};
    builder_event(&builder, (struct built_event){.name = "cpu-clock",
                                                 .type = PERF_TYPE_SOFTWARE,
                                                 .stack_size = stack_size});
    uint64_t seed = 1;
    for (unsigned round = 0; round < rounds; round++) {
        for (builder.cpu = 0; builder.cpu < CPUS; builder.cpu++) {
            if (round == 0 && builder.cpu == CPUS - 1) {
                builder_comm(&builder, 1, (struct comm_record){7, 7, "app", .exec = true});
                builder_mapping(&builder, 2,
                                (struct mapping_record){7, 7, 0x1000, 0x2000, 0, "/absent/app",
                                                        .inode = 5, .executable = true});
                builder_fork(&builder, 3, (struct task_record){7, 8, 7, 7, false});
                builder_fork(&builder, 4, (struct task_record){7, 9, 7, 7, false});
            }
            add_drain(&builder, round, stack_size, &seed);
        }
        builder.cpu = 0;
        if (markers)
            builder_end_round(&builder);
    }
    return builder;
}
