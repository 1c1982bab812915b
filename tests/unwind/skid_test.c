/* Samples of precise events in skid_subject.S: a pc, with the registers and stack from later on. */
#include "support/builder.h"
#include "support/profiles.h"
#include "support/specimen.h"

#include <unistd.h>

#define PRECISE SHARED "/recordings/precise"

enum {
    LIBRARY = 0x400000,
    JIT = 0x700000,
    STACK = 0x7f000000,
    DATA = 0x1234,
};

struct state {
    uint64_t pc, fp;
    uint64_t stack[8];
    bool in_kernel;
};

static void build_subject(void)
{
#ifndef __x86_64__
    cr_skip_test("needs an x86-64 assembler");
#endif
    require_tool("cc");
    shell("cc -shared -nostdlib " SOURCE_ROOT "/tests/unwind/skid_subject.S -o subject");
}

TestSuite(skid, .init = build_subject);

static uint64_t at(const char *name)
{
    return LIBRARY + address_of("subject", name);
}

static void expect_stack(struct state state, const char *expected)
{
    struct builder builder = {0};
    struct mapping_record mapping = {
        1, 1, LIBRARY, 0x2000, .path = scratch_path("subject"), .executable = true};
    builder_comm(&builder, 1, (struct comm_record){.pid = 1, .tid = 1, .name = "app"});
    builder_mapping(&builder, 2, mapping);
    mapping.start = JIT;
    mapping.path = "//anon";
    builder_mapping(&builder, 3, mapping);
    builder_sample(
        &builder,
        (struct built_sample){
            .time = 4,
            .pid = 1,
            .tid = 1,
            .ip = state.in_kernel ? 0 : state.pc,
            .in_kernel = state.in_kernel,
            .has_exact_ip = true,
            .abi = SAMPLE_ABI_64,
            .registers =
                {[BUILT_X86_BP] = state.fp, [BUILT_X86_SP] = STACK, [BUILT_X86_IP] = state.pc},
            .stack = {(const uint8_t *)state.stack, sizeof state.stack},
        });
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);
    const char *folded = expect_status(0, "-q").out;
    char *line = format_string("app;%s 1\n", expected);
    cr_expect_str_eq(folded, line, "wanted %sbut got %s", line, folded);
    free(line);
}

Test(skid, the_instruction_has_already_changed_the_stack)
{
    expect_stack((struct state){at("at_push"), .stack = {DATA, at("after_framed")}}, "root;framed");
    expect_stack((struct state){at("at_leave"), DATA, .stack = {at("after_framed")}},
                 "root;framed");
    expect_stack((struct state){at("at_pop"), .stack = {at("after_relays")}}, "root;relays");
}

Test(skid, the_leaf_keeps_the_sampled_pc)
{
    expect_stack((struct state){at("at_tail_call"), .stack = {at("after_relays")}}, "root;relays");
    expect_stack((struct state){at("at_push"), .stack = {DATA, at("after_framed")}}, "root;framed");
    assert_contains(expect_status(0, "--format script").out, " framed+0x0 ");
}

Test(skid, a_call_has_pushed_its_return_address)
{
    struct state state = {at("at_call"), .stack = {at("after_call"), DATA, at("after_relays")}};
    expect_stack(state, "root;relays");
    assert_contains(expect_status(0, "-q --stack-limit 24").out, "app;root;relays 1");
    assert_contains(expect_status(0, "-q --stack-limit 16").out, "stack-limit];relays 1");
    state.stack[0] = at("after_next_call");
    expect_stack(state, "root;relays");
}

Test(skid, a_call_may_have_returned_already)
{
    expect_stack((struct state){at("at_call"), .stack = {DATA, at("after_relays")}}, "root;relays");
}

Test(skid, a_call_in_code_without_bytes_shows_on_the_stack)
{
    expect_stack((struct state){JIT, STACK + 8,
                                .stack = {JIT + 5, 0, at("after_call"), DATA, at("after_relays")}},
                 "root;relays;[perf-1.map]");
}

Test(skid, a_return_has_popped_its_address_whatever_lies_above_it)
{
    expect_stack((struct state){at("at_ret"), .stack = {at("after_framed")}},
                 "[truncated: skid];framed");
}

Test(skid, a_sample_in_the_kernel_has_none)
{
    expect_stack((struct state){at("at_ret"), .stack = {at("after_framed")}, .in_kernel = true},
                 "root;framed");
}

Test(skid, a_stack_that_does_not_fit_is_not_the_fault_of_the_file)
{
    expect_stack((struct state){at("leaf"), .stack = {DATA}}, "[truncated: skid];leaf");
    expect_stack((struct state){at("leaf"), .stack = {at("after_framed")}},
                 "[truncated: skid];leaf");
    expect_stack((struct state){at("at_push") + 1, DATA, .stack = {0}}, "[truncated: skid];framed");
}

Test(skid, a_plt_entry_leads_only_to_the_function_that_it_names)
{
    expect_stack((struct state){at("leaf"), .stack = {at("after_leaf")}}, "root;leaf");
    expect_stack((struct state){at("leaf"), .stack = {at("after_forwards")}}, "root;leaf");
    expect_stack((struct state){at("stranger"), .stack = {at("after_leaf")}},
                 "[truncated: skid];stranger");
    expect_stack((struct state){at("stranger"), .stack = {at("after_forwards")}},
                 "[truncated: skid];stranger");
    const char *explanation = expect_status(0, "explain --sample 0").out;
    assert_contains(explanation, "The event is precise");
    assert_contains(explanation, "because its call is to another function");
    assert_contains(explanation, "outcome: skid");
}

Test(skid, the_return_of_a_retpoline_has_left_no_frame)
{
    struct state state = {at("at_retpoline_ret"), .fp = at("leaf"),
                          .stack = {at("after_call"), DATA, at("after_relays")}};
    expect_stack(state, "root;relays;retpoline");
}

Test(skid, a_switch_is_no_tail_call)
{
    expect_stack((struct state){at("leaf"), .stack = {at("after_switches")}},
                 "[truncated: skid];leaf");
}

Test(skid, a_caller_through_a_pointer_stands_unless_it_is_a_dead_end)
{
    struct state state = {at("leaf"), .stack = {at("after_call"), DATA, at("after_relays")}};
    expect_stack(state, "root;relays;leaf");
    state.stack[2] = DATA;
    expect_stack(state, "[truncated: skid];leaf");
}

Test(skid, saved_profiles_keep_the_outcome)
{
    expect_stack((struct state){at("at_ret"), .stack = {0}}, "[truncated: skid];framed");
    expect_status(0, "--format pprof -o saved.pb.gz");
    expect_status(0, "-o saved.folded");
    assert_contains(expect_status(0, "-q saved.pb.gz").out, "app;[truncated: skid];framed 1");
    assert_contains(expect_status(0, "-q --no-marks saved.folded").out, "app;framed 1");
}

Test(public_recordings, a_precise_event_loses_only_the_samples_on_a_return)
{
    if (access(PRECISE, R_OK))
        cr_skip_test("there is no " PRECISE);
    shell("mkdir root && tar -xf " PRECISE "/root.tar.xz -C root");
    struct command_result result = expect_status(0, "--symfs root " PRECISE "/cpp-inlining.data");
    assert_contains(result.err, "539 samples of cycles:Pu, 96.4% complete");
    assert_contains(result.err, "  skid: 18 ");
    assert_contains(result.out, "[truncated: skid];std::generate_canonical<");
}
