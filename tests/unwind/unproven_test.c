#include "support/builder.h"
#include "support/specimen.h"

#include <inttypes.h>

Test(unproven_copy, that_leads_nowhere_is_taken_for_another_build)
{
    const uint64_t stack[] = {0x1234, 0};
    shell("install -D '%s/x86/made/awkward' root/app", FIXTURES);
    uint64_t pc = address_of("root/app", "plain");
    struct builder builder = {0};
    builder_mapping(&builder, 1,
                    (struct mapping_record){.pid = 1,
                                            .start = 0x400000,
                                            .length = 0x1000,
                                            .path = "/app",
                                            .inode = 1,
                                            .executable = true});
    builder_sample(&builder, (struct built_sample){
                                 .time = 2,
                                 .pid = 1,
                                 .tid = 1,
                                 .ip = pc,
                                 .abi = SAMPLE_ABI_64,
                                 .registers = {[BUILT_X86_SP] = 0x7f000000, [BUILT_X86_IP] = pc},
                                 .stack = {(const uint8_t *)stack, sizeof stack}});
    struct command_result result = run_command(
        "'%s' --symfs root '%s'", PROGRAM, builder_write(&builder, "perf.data", CONTAINER_FILE));
    builder_free(&builder);
    assert_contains(result.out, "[truncated: file-mismatch];[app] 1");
    assert_contains(result.err, "is not the build that was recorded");

    char *frame = format_string("[app <%" PRIx64 ">] 1", pc - 0x400000);
    char *step = format_string(", offset %#" PRIx64 "\n", pc - 0x400000);
    assert_contains(run_command(PROGRAM " --symfs root --addresses").out, frame);
    assert_contains(run_command(PROGRAM " explain --symfs root --sample 0").out, step);
    free(frame);
    free(step);
}
