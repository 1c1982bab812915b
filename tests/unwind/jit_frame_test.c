/* When the frame pointer is followed out of x86 JIT code without bytes. */
#include "support/builder.h"
#include "support/support.h"

#include <criterion/criterion.h>

enum {
    PID = 77,
    ROOT = 0x700000,
    OUTER = 0x700100,
    MIDDLE = 0x700200,
    LEAF = 0x700300,
    OLD = 0x700400,
    INNER_METHOD = 0x700500,
    OUTER_METHOD = 0x700600,
    DISPATCH_STUBS = 0x700700,
    BODY = 0x80, /* past any prologue */
    STACK = 0x900000,
    IN_OUTER = OUTER + BODY,
    IN_MIDDLE = MIDDLE + BODY,
    IN_LEAF = LEAF + BODY,
    IN_OLD = OLD + BODY,
};

#define WORD(index) (STACK + 8 * (index))
#define UNKNOWN "/usr/bin/app"
#define NODE "/usr/bin/node"
#define JAVA "/usr/lib/jvm/lib/server/libjvm.so"
#define ERLANG "/usr/lib/erlang/beam.smp"
#define MONO "/usr/bin/mono-sgen"
#define WHOLE "root;outer;middle;leaf"
#define CUT "[truncated: no-unwind-info];"

struct state {
    uint64_t pc, fp;
    size_t skipped; /* words at the start of `stack` that lie below sp */
    uint64_t stack[64];
};

/* The stack of the last of several samples. */
static const char *last_stack_in(const char *runtime, const struct state *states, size_t count)
{
    struct builder builder = {0};
    struct mapping_record mapping = {
        .pid = PID, .tid = PID, .start = 0x1000, .length = 0x1000, .executable = true};
    mapping.path = runtime;
    builder_mapping(&builder, 1, mapping);
    mapping.start = ROOT;
    mapping.path = "//anon";
    builder_mapping(&builder, 2, mapping);
    for (size_t i = 0; i < count; i++) {
        builder_sample(&builder,
                       (struct built_sample){
                           .time = 3 + i,
                           .ip = states[i].pc,
                           .pid = PID,
                           .tid = PID + (i + 1 < count),
                           .abi = SAMPLE_ABI_64,
                           .registers = {[BUILT_X86_BP] = states[i].fp,
                                         [BUILT_X86_SP] = WORD(states[i].skipped),
                                         [BUILT_X86_IP] = states[i].pc},
                           .stack = {(const uint8_t *)(states[i].stack + states[i].skipped),
                                     sizeof states[i].stack - 8 * states[i].skipped},
                       });
    }
    const char *path = builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);
    return run_command("mkdir -p root/tmp && printf '%%x 100 %%s\\n' %d root %d outer %d middle %d "
                       "leaf %d old %d A.inner %d A.outer %d 'vtable chunks' "
                       ">root/tmp/perf-%d.map && "
                       "%s -q --symfs root --tid %d %s | "
                       "sed 's/^[^;]*;//; s/ 1$//' | tr -d '\\n'",
                       ROOT, OUTER, MIDDLE, LEAF, OLD, INNER_METHOD, OUTER_METHOD, DISPATCH_STUBS,
                       PID, PROGRAM, PID, path)
        .out;
}

static const char *stack_in(const char *runtime, struct state state)
{
    return last_stack_in(runtime, &state, 1);
}

/* Every function has a record. `leaf` has two more words, of which the second is given. */
static struct state with_frames(uint64_t slot)
{
    return (struct state){IN_LEAF, WORD(2),
                          .stack = {1, slot, WORD(4), IN_MIDDLE, WORD(6), IN_OUTER, 0, ROOT}};
}

Test(jit_frame, a_record_with_no_return_address_below_it_is_the_functions_own)
{
    cr_expect_str_eq(stack_in(UNKNOWN, with_frames(7)), WHOLE);
    cr_expect_str_eq(stack_in(UNKNOWN, with_frames(OLD)), WHOLE, "a pointer to a function");
}

Test(jit_frame, a_function_without_a_record_skips_no_caller)
{
    struct state leaf = {IN_LEAF, WORD(2), .stack = {1, IN_MIDDLE, WORD(4), IN_OUTER, 0, ROOT}};
    cr_expect_str_eq(stack_in(UNKNOWN, leaf), CUT "leaf");
    struct state middle = {IN_LEAF, WORD(0), .stack = {WORD(4), IN_MIDDLE, 1, IN_OUTER, 0, ROOT}};
    cr_expect_str_eq(stack_in(UNKNOWN, middle), CUT "middle;leaf");
}

Test(jit_frame, an_old_return_address_refuses_the_step_unless_frames_are_promised)
{
    cr_expect_str_eq(stack_in(UNKNOWN, with_frames(IN_OLD)), CUT "leaf");
    cr_expect_str_eq(stack_in(NODE, with_frames(IN_OLD)), WHOLE);
    cr_expect_str_eq(stack_in(ERLANG, with_frames(IN_OLD)), WHOLE);
}

Test(jit_frame, a_frame_pointer_that_is_data_is_no_sign_of_another_stack)
{
    struct state state = {IN_LEAF, 0x1234, .stack = {1, 2}};
    cr_expect_str_eq(stack_in(UNKNOWN, state), CUT "leaf");
    cr_expect_str_eq(stack_in(JAVA, state), CUT "leaf");
    cr_expect_str_eq(stack_in(ERLANG, state), "[truncated: other-stack];leaf");
}

Test(jit_frame, the_word_on_top_is_the_caller_only_at_an_entry)
{
    struct state state = {LEAF, WORD(4), 3, {[2] = WORD(4), IN_MIDDLE, WORD(6), IN_OUTER, 0, ROOT}};
    cr_expect_str_eq(stack_in(UNKNOWN, state), WHOLE);
    state.pc = LEAF + 4;
    cr_expect_str_eq(stack_in(UNKNOWN, state), CUT "leaf");
    cr_expect_str_eq(stack_in(NODE, state), WHOLE);
    state.pc = LEAF + 39;
    cr_expect_str_eq(stack_in(JAVA, state), WHOLE);
    state.pc = IN_LEAF;
    cr_expect_str_eq(stack_in(NODE, state), CUT "leaf");
    state.skipped = 2; /* an old record on top of the stack looks like a pushed frame pointer */
    cr_expect_str_eq(stack_in(NODE, state), CUT "leaf");
    cr_expect_str_eq(stack_in(JAVA, state), CUT "leaf");
    state.pc = LEAF + 1;
    cr_expect_str_eq(stack_in(UNKNOWN, state), WHOLE);
}

Test(jit_frame, java_is_outside_a_frame_wherever_a_method_has_sp_misaligned)
{
    struct state state = {
        INNER_METHOD + BODY, WORD(4), 3, {[3] = IN_MIDDLE, WORD(6), IN_OUTER, 0, ROOT}};
    cr_expect_str_eq(stack_in(JAVA, state), "root;outer;middle;A.inner");
    cr_expect_str_eq(stack_in(NODE, state), CUT "A.inner");
    state.pc = DISPATCH_STUBS + BODY;
    cr_expect_str_eq(stack_in(JAVA, state), "root;outer;middle;vtable chunks");
    state.pc = IN_LEAF; /* it may be the interpreter */
    cr_expect_str_eq(stack_in(JAVA, state), CUT "leaf");

    struct state aligned = {
        INNER_METHOD + BODY, WORD(4), 2, {[2] = IN_OLD, 1, WORD(6), IN_OUTER, 0, ROOT}};
    cr_expect_str_eq(stack_in(JAVA, aligned), CUT "A.inner");
}

Test(jit_frame, java_shows_its_option_by_a_small_frame)
{
    struct state compiled = {
        IN_LEAF, WORD(4),
        .stack = {1, 2, WORD(4), IN_OLD, WORD(6), IN_MIDDLE, WORD(8), IN_OUTER, 0, ROOT}};
    cr_expect_str_eq(stack_in(JAVA, compiled), WHOLE);
    /* `middle` and `outer` are interpreted, and `leaf` has saved the frame pointer of `middle`. */
    struct state without_option = {
        IN_LEAF, WORD(14),
        .stack = {1, 2, WORD(14), IN_MIDDLE, [14] = WORD(28), IN_OUTER, [28] = 0, ROOT}};
    cr_expect_str_eq(stack_in(JAVA, without_option), CUT "leaf");
}

Test(jit_frame, java_shows_its_option_by_a_large_frame_of_a_compiled_method)
{
    const uint64_t in_outer_method = OUTER_METHOD + BODY;
    /* An old call has left what looks like a saved frame pointer in the inner method's frame. */
    const struct state compiled = {
        INNER_METHOD + BODY, WORD(4),
        .stack = {1, 2, WORD(4), IN_OLD, WORD(18), in_outer_method, [18] = 0, ROOT}};
    cr_expect_str_eq(stack_in(JAVA, compiled), "root;A.outer;A.inner");

    /* Without the option, the records are the interpreter's, and each method saves the last. */
    struct state interpreted = compiled;
    interpreted.stack[8] = WORD(18);
    interpreted.stack[9] = IN_OUTER;
    cr_expect_str_eq(stack_in(JAVA, interpreted), CUT "A.inner");

    /* A native method has a record even so, but only stubs and native code are its callees. */
    struct state native = compiled;
    native.pc = IN_LEAF;
    cr_expect_str_eq(stack_in(JAVA, native), CUT "leaf");

    struct state with_data_in_fp = compiled;
    with_data_in_fp.stack[19] = 7;
    cr_expect_str_eq(stack_in(JAVA, with_data_in_fp), CUT "A.inner");
}

Test(jit_frame, java_may_lower_sp_before_it_sets_the_frame_pointer)
{
    struct state state = {LEAF + 7, WORD(4),
                          .stack = {1, 2, 3, IN_MIDDLE, WORD(6), IN_OUTER, 0, ROOT}};
    cr_expect_str_eq(stack_in(JAVA, state), CUT "leaf");
}

Test(jit_frame, a_planted_return_needs_a_null_frame_pointer)
{
    struct state state = with_frames(7);
    state.stack[6] = 5;
    cr_expect_str_eq(stack_in(NODE, state), CUT "outer;middle;leaf");
}

Test(jit_frame, mono_shows_its_option_by_a_long_chain_and_none_that_is_broken)
{
    struct state deep = {IN_LEAF, WORD(0), .stack = {0}};
    for (size_t i = 0; i < 60; i += 2) {
        deep.stack[i] = WORD(i + 2);
        deep.stack[i + 1] = IN_OLD + i;
    }
    struct state broken = deep;
    broken.stack[4] = 0x1234;
    struct state doubtful = with_frames(IN_OLD);
    cr_expect_str_eq(stack_in(MONO, doubtful), CUT "leaf");
    /* The null pointer of a planted return is no part of Mono's chains. */
    doubtful.stack[6] = WORD(8);
    cr_expect_str_eq(last_stack_in(MONO, (struct state[]){deep, doubtful}, 2),
                     CUT "outer;middle;leaf");
    cr_expect_str_eq(last_stack_in(MONO, (struct state[]){broken, deep, doubtful}, 3), CUT "leaf");
    cr_expect_str_eq(last_stack_in(UNKNOWN, (struct state[]){deep, doubtful}, 2), CUT "leaf");
}

Test(jit_frame, a_function_that_calls_for_its_frame_has_none_yet)
{
    struct state state = {LEAF, WORD(2), .stack = {MIDDLE + 20, IN_OUTER, 0, ROOT}};
    cr_expect_str_eq(stack_in(NODE, state), WHOLE);
}
