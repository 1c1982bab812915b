/* Walks over made-up stacks, through the code of tests/fixtures/x86/awkward.S. */
#include "support/builder.h"
#include "support/support.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#define AWKWARD FIXTURES "/x86/made/awkward"

#define IN_SYSTEM_CALL ((uint64_t)-38) /* what the kernel keeps in rax meanwhile */

enum {
    PID = 0x3ffff0, /* names a perf map */
    PROGRAM_START = 0x400000,
    JIT_START = 0x700000,
    STACK = 0x7f000000,
    BUILT_X86_AX = 0,
    BUILT_X86_DX = 3,
};

static uint64_t at(const char *name)
{
    elf_version(EV_CURRENT);
    int descriptor = open(AWKWARD, O_RDONLY | O_CLOEXEC);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    uint64_t address = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
            if (strcmp(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
                address = symbol.st_value;
        }
    }
    elf_end(elf);
    close(descriptor);
    cr_assert(address, "%s", name);
    return address;
}

struct state {
    uint64_t pc, fp, ax;
    uint64_t stack[32];
};

/* The address of a word of the stack. */
static uint64_t word(size_t index)
{
    return STACK + 8 * index;
}

static void map_code(struct builder *builder, uint64_t time, uint64_t start, const char *path)
{
    builder_mapping(builder, time,
                    (struct mapping_record){.pid = PID,
                                            .tid = PID,
                                            .start = start,
                                            .length = 0x1000,
                                            .executable = true,
                                            .path = path});
}

static struct builder begin_recording(void)
{
    struct builder builder = {0};
    builder_comm(&builder, 1, (struct comm_record){.pid = PID, .tid = PID, .name = "app"});
    map_code(&builder, 2, PROGRAM_START, AWKWARD);
    map_code(&builder, 3, JIT_START, "//anon");
    return builder;
}

static void add_sample(struct builder *builder, uint64_t time, struct state state)
{
    builder_sample(builder, (struct built_sample){
                                .time = time,
                                .pid = PID,
                                .tid = PID,
                                .ip = state.pc,
                                .in_kernel = state.ax == IN_SYSTEM_CALL,
                                .abi = SAMPLE_ABI_64,
                                .registers = {[BUILT_X86_AX] = state.ax,
                                              [BUILT_X86_DX] = 0x1000,
                                              [BUILT_X86_BP] = state.fp,
                                              [BUILT_X86_SP] = STACK,
                                              [BUILT_X86_IP] = state.pc},
                                .stack = {(const uint8_t *)state.stack, sizeof state.stack},
                            });
}

/* The lines are joined by spaces, and a count of 1 is left out. */
static void expect_stacks(struct builder *builder, const char *expected)
{
    struct command_result result =
        run_command("mkdir -p root/tmp 'root%s/x86' && ln -sfn '%s/x86/made' 'root%s/x86/made' && "
                    "echo '%x 100 jitted' >root/tmp/perf-%d.map && '%s' -q --symfs root '%s' | sed "
                    "'s/^app;//; s/ 1$//' | paste -sd ' ' | tr -d '\\n'",
                    FIXTURES, FIXTURES, FIXTURES, JIT_START, PID, PROGRAM,
                    builder_write(builder, "perf.data", CONTAINER_FILE));
    builder_free(builder);
    cr_expect_str_eq(result.out, expected, "%s%s", result.out, result.err);
}

static void expect_stack(struct state state, const char *expected)
{
    struct builder builder = begin_recording();
    add_sample(&builder, 4, state);
    expect_stacks(&builder, expected);
}

/* `pc` is in a function without a frame, which returns to `return_address` in main. */
static struct state called_from_main(const char *pc, const char *return_address)
{
    return (struct state){at(pc), word(1), 1, {at(return_address), 0, at("after_main")}};
}

Test(walk, an_entry_point_without_cfi_is_outermost)
{
    expect_stack(called_from_main("plain", "after_plain"), "_start;main;plain");
}

Test(walk, a_call_leads_only_where_its_target_can_get)
{
    expect_stack(called_from_main("tail_called", "after_tail_calls"), "_start;main;tail_called");
    expect_stack(called_from_main("never_called", "after_pointer"), "_start;main;never_called");
    /* Here the code gives another slot than the CFI, and no caller is in that. */
    expect_stack(called_from_main("after_hidden_push", "after_tail_calls"),
                 "[truncated: bad-unwind-info];false_cfi");
    expect_stack(called_from_main("after_hidden_push", "after_plain"),
                 "[truncated: bad-unwind-info];false_cfi");
}

Test(walk, a_remembered_caller_is_checked_again_for_another_callee)
{
    struct builder builder = begin_recording();
    add_sample(&builder, 4, called_from_main("plain", "after_plain"));
    add_sample(&builder, 5, called_from_main("after_hidden_push", "after_plain"));
    expect_stacks(&builder, "[truncated: bad-unwind-info];false_cfi _start;main;plain");
}

Test(walk, a_remembered_caller_is_forgotten_when_other_code_is_mapped_there)
{
    const uint64_t distance = 0x10000;
    struct state state = called_from_main("never_called", "after_pointer");
    state.stack[0] += distance;
    struct builder builder = begin_recording();
    map_code(&builder, 4, PROGRAM_START + distance, AWKWARD);
    add_sample(&builder, 5, state);
    map_code(&builder, 6, PROGRAM_START + distance, "/absent");
    add_sample(&builder, 7, state);
    expect_stacks(&builder,
                  "[truncated: missing-file];[absent];never_called _start;main;never_called");
}

Test(walk, a_caller_without_a_rule_is_left_by_its_record_unless_that_may_skip_a_frame)
{
    struct state state = {
        at("never_called"),
        word(4),
        1,
        {at("in_interpreter"), 1, 2, 3, word(6), at("after_pointer"), 0, at("after_main")}};
    expect_stack(state, "_start;main;interpreter;never_called");
    state.stack[3] = JIT_START + 0x80;
    expect_stack(state, "[truncated: no-unwind-info];interpreter;never_called");
}

Test(walk, a_call_was_diverted_if_cfi_and_code_agree_on_the_caller)
{
    expect_stack(called_from_main("never_called", "after_plain"), "_start;main;never_called");
    expect_stack(
        (struct state){at("in_throws"), word(3), 1, {0, 0, at("after_plain"), 0, at("after_main")}},
        "[truncated: bad-unwind-info];throws");
}

Test(walk, a_dead_end_shows_that_a_throw_has_replaced_its_caller)
{
    expect_stack((struct state){at("in_throws"), word(3), 1, {0, 0, at("in_calls_pointer"), 1}},
                 "[truncated: bad-unwind-info];throws");
}

Test(walk, a_retpoline_has_the_frame_of_its_target)
{
    uint64_t trap = at("trap");
    uint64_t caller = at("after_pointer");
    expect_stack(
        (struct state){at("in_thunk"), word(2), at("plain"), {trap, caller, 0, at("after_main")}},
        "_start;main;thunk");
    expect_stack((struct state){at("in_thunk"),
                                word(3),
                                at("goto_label"),
                                {trap, at("in_calls_pointer"), caller, 0, at("after_main")}},
                 "_start;main;thunk");
}

Test(walk, the_trap_of_a_retpoline_is_no_root)
{
    expect_stack(called_from_main("plain", "trap"), "[truncated: bad-unwind-info];plain");
}

Test(walk, a_return_address_follows_a_call)
{
    expect_stack(called_from_main("plain", "after_pop"), "[truncated: bad-unwind-info];plain");
}

Test(walk, an_exception_can_lead_to_a_cold_part)
{
    expect_stack(
        (struct state){at("plain.cold"), word(2), 1, {0, at("after_plain"), 0, at("after_main")}},
        "_start;main;plain.cold");
}

Test(walk, the_code_overrules_false_cfi)
{
    /* The old return address fails the checks; leads to a dead end; or seems to be a recursion. */
    static const char *const stale[] = {"after_plain", "in_calls_pointer", "in_false_cfi"};
    for (size_t i = 0; i < COUNT_OF(stale); i++) {
        struct state state = {at("after_hidden_push"),
                              word(2),
                              1,
                              {at(stale[i]), at("after_false_cfi"), 0, at("after_main")}};
        expect_stack(state, "_start;main;false_cfi");
    }
}

Test(walk, a_slot_below_sp_is_popped_or_lost)
{
    expect_stack(called_from_main("after_pop", "after_pointer"), "_start;main;pops");
    struct state state = called_from_main("in_red_zone", "after_pointer");
    state.fp = 0;
    state.stack[2] = 0;
    expect_stack(state, "[truncated: below-stack];main;uses_red_zone");
}

Test(walk, a_lost_frame_pointer_gives_way_to_sp)
{
    struct state state = called_from_main("in_red_zone", "after_pointer");
    state.fp = 0;
    expect_stack(state, "_start;main;uses_red_zone");
}

Test(walk, the_result_of_clone_tells_the_new_thread_from_its_parent)
{
    struct state state = called_from_main("after_clone", "after_pointer");
    expect_stack(state, "_start;main;clone");
    state.ax = 0;
    expect_stack(state, "clone");
    expect_stack(called_from_main("plain", "after_thread"), "clone;plain");
}

Test(walk, a_signal_frame_gives_an_exact_pc)
{
    enum {
        SAVED_FP = 16,
        SAVED_SP = 21,
        SAVED_PC = 22,
        INTERRUPTED = 26
    };
    struct state state = {
        at("plain"),
        .stack = {
            at("restorer"), [SAVED_FP] = word(INTERRUPTED + 1), [SAVED_SP] = word(INTERRUPTED),
            [SAVED_PC] = at("tail_called"), [INTERRUPTED] = at("after_pointer"), 0,
            at("after_main")}};
    expect_stack(state, "_start;main;tail_called;restorer;plain");
    memmove(state.stack, state.stack + 1, SAVED_PC * sizeof *state.stack);
    state.pc = at("in_sigreturn");
    expect_stack(state, "_start;main;tail_called;runtime.sigreturn");
    state.pc = at("after_restorer");
    state.ax = IN_SYSTEM_CALL;
    expect_stack(state, "_start;main;tail_called;restorer;[kernel.kallsyms]");
    expect_stack(called_from_main("after_restorer", "after_pointer"), "_start;main;after_restorer");
}

Test(walk, the_new_stack_of_swapcontext_is_not_its_callers)
{
    expect_stack(called_from_main("after_switch", "after_pointer"),
                 "[truncated: other-stack];swapcontext");
}

Test(walk, the_go_runtime)
{
    expect_stack(called_from_main("plain", "goroutine_end"), "runtime.goexit;plain");
    expect_stack((struct state){at("plain"), .stack = {at("on_system_stack"), at("after_pointer")}},
                 "[truncated: other-stack];runtime.systemstack;plain");
    expect_stack((struct state){at("runtime.asyncPreempt.abi0"),
                                .stack = {at("plain"), at("goroutine_end")}},
                 "runtime.goexit;plain;runtime.asyncPreempt");
}

Test(walk, jit_code_is_left_by_a_rising_aligned_frame_pointer)
{
    struct state state = {
        JIT_START + 0x80, word(1), 1, {7, word(3), at("after_pointer"), 0, at("after_main")}};
    expect_stack(state, "_start;main;jitted");
    state.fp = word(1) + 4;
    expect_stack(state, "[truncated: no-unwind-info];jitted");
}

Test(walk, an_old_return_address_in_a_jit_frame_is_no_caller)
{
    struct state state = {JIT_START + 12,
                          word(1),
                          1,
                          {at("after_plain"), word(3), at("after_pointer"), 0, at("after_main")}};
    expect_stack(state, "_start;main;jitted");
}

Test(walk, jit_code_outside_its_frame_skips_no_caller)
{
    struct state state = {JIT_START, word(1), 1, {at("after_pointer"), 0, at("after_main")}};
    expect_stack(state, "_start;main;jitted");
    state.pc = JIT_START + 0x80;
    expect_stack(state, "[truncated: no-unwind-info];jitted");
    expect_stack(
        (struct state){
            JIT_START + 1, word(2), 1, {word(2), at("after_pointer"), 0, at("after_main")}},
        "_start;main;jitted");
}

Test(walk, an_old_return_address_from_compiled_code_shows_by_its_dead_callers)
{
    struct state state = {
        JIT_START + 0x80,
        word(3),
        1,
        {7, at("in_calls_pointer"), 7, word(5), at("after_pointer"), 0, at("after_main")}};
    expect_stack(state, "_start;main;jitted");
    state.stack[2] = at("after_pointer");
    state.stack[4] = at("after_main");
    expect_stack(state, "[truncated: no-unwind-info];jitted");
}

Test(walk, a_planted_return_leads_to_code_that_never_returns)
{
    expect_stack(called_from_main("plain", "fiber_end"), "fiber_end;plain");
    expect_stack(called_from_main("plain", "never_called"), "[truncated: bad-unwind-info];plain");
}

Test(walk, only_a_function_that_never_returns_has_a_null_return_address)
{
    expect_stack((struct state){at("plain"), .stack = {at("in_endless_fiber"), 0}},
                 "endless_fiber;plain");
    expect_stack((struct state){at("plain"), .stack = {0}}, "[truncated: unmapped-pc];plain");
}
