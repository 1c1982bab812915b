/* Whole recordings from other CPUs, through the program itself. */
#include "support/builder.h"
#include "support/support.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

#define AS_SCRIPT "-q --format script --no-inline"

static void expect_exact_at_every_instruction(const char *name)
{
    struct command_result result = run_command(
        "tar -xf '%s/arm/emulated.tar.xz' --strip-components 1 fixture-%s && '%s' --symfs . %s "
        "--show-outcome | "
        "python3 -B '%s/tools/truth/score.py' -v .",
        FIXTURES, name, PROGRAM, AS_SCRIPT, SOURCE_ROOT);
    cr_expect(strstr(result.out, "100.000% exact, 0.000% wrong"), "%s: %s%s", name, result.out,
              result.err);
    cr_expect(strstr(result.out, " 0 falsely complete"), "%s: %s", name, result.out);
}

Test(arm_recordings, aarch64_with_signed_return_addresses)
{
    expect_exact_at_every_instruction("aarch64-signed");
}

Test(arm_recordings, aarch64_with_the_b_key_and_cfi_for_bodies_only)
{
    expect_exact_at_every_instruction("aarch64-clang");
}

Test(arm_recordings, aarch64_without_cfi)
{
    expect_exact_at_every_instruction("aarch64-bare");
}

Test(arm_recordings, thumb_with_exception_tables)
{
    expect_exact_at_every_instruction("arm-exidx");
}

Test(arm_recordings, a32_with_debug_frame_and_thumb_callees)
{
    expect_exact_at_every_instruction("arm-a32");
}

Test(arm_recordings, thumb_without_tables_or_symbols)
{
    expect_exact_at_every_instruction("arm-stripped");
}

static long count_before(const char *score, const char *word)
{
    const char *digits = strstr(score, word);
    cr_assert(digits, "%s", score);
    while (digits[-1] != ' ')
        digits--;
    return strtol(digits, NULL, 10);
}

static void expect_shared_score(const char *name, const char *truth, long misjudged)
{
    struct command_result result = run_command(
        "'%s' --symfs sysroot --buildid-dir buildid-cache %s recordings/%s.data >script && "
        "python3 src/check.py -v src/truth/%s.txt script",
        PROGRAM, AS_SCRIPT, name, truth);
    cr_assert_eq(result.status, 0, "%s: %s", name, result.err);
    long complete = count_before(result.out, " complete,");
    long judged = count_before(result.out, " samples,") - count_before(result.out, " loader\n");
    cr_expect_leq(count_before(result.out, " wrong,"), misjudged, "%s: %s", name, result.out);
    if (strcmp(name, "altstack") != 0) {
        cr_expect_geq(100 * complete, 99 * judged, "%s: %s", name, result.out);
        return;
    }
    /* The handler's samples hold only the alternate stack. */
    result = run_command("'%s' -q --symfs sysroot --buildid-dir buildid-cache --weight samples "
                         "recordings/altstack.data | "
                         "awk '/truncated: other-stack/ { n += $NF } END { print n }'",
                         PROGRAM);
    cr_expect_eq(complete + strtol(result.out, NULL, 10), judged, "%s", result.out);
}

static void expect_shared_scores(const char *cpu)
{
    if (access(SHARED "/recordings", R_OK))
        cr_skip_test("%s is absent", SHARED);
    struct command_result list =
        run_command("tar -xf '%s/recordings/%s/%s.tar.xz' --strip-components 1 && cat list.txt",
                    SHARED, cpu, cpu);
    cr_assert_eq(list.status, 0, "%s", list.err);
    char name[64];
    char truth[64];
    int recordings = 0;
    for (const char *line = list.out; sscanf(line, "%63s %63s", name, truth) == 2;
         line = strchr(line, '\n') + 1) {
        /* One sample is three frames deep in setitimer, where the list of stacks allows two. */
        bool outruns_list = strcmp(cpu, "armhf") == 0 && strcmp(name, "signal") == 0;
        expect_shared_score(name, truth, outruns_list);
        recordings++;
    }
    cr_expect_geq(recordings, 8);
}

Test(arm_recordings, shared_aarch64)
{
    expect_shared_scores("aarch64");
}

Test(arm_recordings, shared_armhf)
{
    expect_shared_scores("armhf");
}

Test(arm_recordings, an_unsupported_cpu_gets_a_message_and_its_recorded_chains)
{
    static const uint64_t chain[] = {PERF_CONTEXT_USER, 0x10a10, 0x20b21};
    static const uint8_t stack[64];
    struct builder builder = {.architecture = "riscv64"};
    builder_event(&builder, (struct built_event){.register_mask = UINT32_MAX});
    builder_sample(&builder, (struct built_sample){.time = 1,
                                                   .pid = 7,
                                                   .tid = 7,
                                                   .ip = chain[1],
                                                   .chain = chain,
                                                   .chain_count = COUNT_OF(chain),
                                                   .abi = SAMPLE_ABI_64,
                                                   .stack = {stack, sizeof stack}});
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);

    struct command_result result = run_command("'%s' --format script", PROGRAM);
    cr_expect_eq(result.status, 0);
    cr_expect(strstr(result.err, "riscv64"), "%s", result.err);
    cr_expect(strstr(result.out, " 10a10 ") && strstr(result.out, " 20b2"), "%s", result.out);
}
