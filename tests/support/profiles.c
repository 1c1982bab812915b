#include "support/profiles.h"

#include "support/builder.h"

#include <sys/stat.h>

enum {
    PID = 70,
    LOAD_ADDRESS = 0x10000000,
    DISTINCT_ADDRESSES = 200,
    DEEPEST = 6,
    PERIOD = 250000,
};

const char *write_text(const char *name, const char *text)
{
    return write_scratch_file(name, text, strlen(text));
}

struct command_result expect_status(int status, const char *arguments)
{
    struct command_result result = run_command(PROGRAM " %s", arguments);
    cr_assert_eq(result.status, status, "%s: status %d, not %d\n%s%s", arguments, result.status,
                 status, result.out, result.err);
    return result;
}

void write_random_recording(const char *name, uint64_t seed, size_t samples)
{
    struct stat program;
    cr_assert_eq(stat(PROGRAM, &program), 0);
    uint64_t size = (uint64_t)program.st_size;
    struct builder builder = {0};
    builder_event(&builder, (struct built_event){.name = "cpu-clock",
                                                 .type = PERF_TYPE_SOFTWARE,
                                                 .fields = BUILT_CHAIN_FIELDS});
    builder_comm(&builder, 1, (struct comm_record){.pid = PID, .tid = PID, .name = "app"});
    builder_comm(&builder, 1,
                 (struct comm_record){.pid = PID, .tid = PID + 1, .name = "my worker"});
    builder_mapping(&builder, 2,
                    (struct mapping_record){.pid = PID,
                                            .tid = PID,
                                            .start = LOAD_ADDRESS,
                                            .length = size,
                                            .executable = true,
                                            .path = PROGRAM});
    for (size_t i = 0; i < samples; i++) {
        uint64_t chain[1 + DEEPEST] = {PERF_CONTEXT_USER};
        size_t count = 3 + next_random(&seed) % (DEEPEST - 1);
        for (size_t level = 1; level < count; level++)
            chain[level] = LOAD_ADDRESS + 1 +
                           next_random(&seed) % DISTINCT_ADDRESSES * (size / DISTINCT_ADDRESSES);
        builder_sample(&builder, (struct built_sample){.time = 3 + i * PERIOD,
                                                       .pid = PID,
                                                       .tid = PID + (int32_t)(i % 2),
                                                       .ip = chain[1],
                                                       .period = PERIOD,
                                                       .chain = chain,
                                                       .chain_count = count});
    }
    builder_write(&builder, name, CONTAINER_FILE);
    builder_free(&builder);
}

void require_program(const char *name)
{
    if (run_command("command -v %s", name).status != 0)
        cr_skip_test("%s is not installed", name);
}
