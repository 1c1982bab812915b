/* JIT code on a CPU with a link register. That for x86 is in jit_frame_test.c. */
#include "support/builder.h"
#include "support/support.h"

#include <criterion/criterion.h>

enum {
    PID = 77,
    OUTER = 0x700000,
    MIDDLE = 0x700100,
    LEAF = 0x700200,
    STACK = 0x900000,
    FP_BIT = 29,
    LR_BIT = 30,
    SP_BIT = 31,
    PC_BIT = 32,
};

/* The stack of a sample in `leaf`, whose frame pointer leads to a record of one return address. */
static const char *stack_with(uint64_t link, uint64_t recorded)
{
    const uint64_t words[] = {0, recorded};
    struct builder builder = {.architecture = "aarch64"};
    builder_event(&builder,
                  (struct built_event){.name = "cpu-clock", .register_mask = 0x1ffffffff});
    builder_mapping(&builder, 1,
                    (struct mapping_record){.pid = PID,
                                            .tid = PID,
                                            .start = OUTER,
                                            .length = 0x1000,
                                            .path = "//anon",
                                            .executable = true});
    builder_sample(
        &builder,
        (struct built_sample){
            .time = 2,
            .pid = PID,
            .tid = PID,
            .abi = SAMPLE_ABI_64,
            .registers =
                {[FP_BIT] = STACK, [LR_BIT] = link, [SP_BIT] = STACK, [PC_BIT] = LEAF + 0x40},
            .stack = {(const uint8_t *)words, sizeof words},
        });
    const char *path = builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);
    return run_command(
               "mkdir -p root/tmp && printf '%x 100 outer\\n%x 100 middle\\n%x 100 leaf\\n' "
               ">root/tmp/perf-%d.map && %s -q --no-marks --symfs root %s",
               OUTER, MIDDLE, LEAF, PID, PROGRAM, path)
        .out;
}

Test(jit_frame_arm, a_frame_record_is_followed_once_it_is_the_leafs_own)
{
    cr_assert_str_eq(stack_with(MIDDLE + 8, MIDDLE + 8), ":77;middle;leaf 1\n");
    cr_assert_str_eq(stack_with(LEAF + 8, MIDDLE + 8), ":77;middle;leaf 1\n");
}

Test(jit_frame_arm, a_caller_that_only_the_link_register_knows_is_not_skipped)
{
    cr_assert_str_eq(stack_with(MIDDLE + 8, OUTER + 8), ":77;leaf 1\n");
}

Test(jit_frame_arm, the_word_that_stopped_the_walk_is_explained)
{
    stack_with(MIDDLE + 8, OUTER + 8);
    const char *out = run_command("%s explain --sample 0 --symfs root perf.data", PROGRAM).out;
    cr_assert(strstr(out, "read [0x900008] = 0x700008"), "%s", out);
}
