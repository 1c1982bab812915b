/* Changes that must count as regressions, and changes that only look like them. */
#include "support/profiles.h"

#define OTHERS "app;main;render 30000\napp;main;layout 20000\napp;main;io 10000\n"
#define CHECK                                                                                      \
    "check --weight samples --baseline=base --baseline=base --baseline=base "                      \
    "--baseline=base --baseline=base new"

static const char *compare(int status, const char *base, const char *now)
{
    write_text("base", base);
    write_text("new", now);
    return expect_status(status, CHECK).out;
}

/* Neither direction may raise an alarm, and both must point out why. */
static void assert_harmless(const char *one, const char *other, const char *note)
{
    const char *forwards = compare(0, one, other);
    assert_contains(forwards, note);
    const char *backwards = compare(0, other, one);
    assert_contains(backwards, note);
}

Test(findings, growth_is_blamed_on_the_outermost_call_that_is_all_growth)
{
    const char *out = compare(1, OTHERS "app;main;load;parse;lex 10000\n",
                              OTHERS "app;main;load;parse;lex 20000\n");
    assert_contains(out, "lex grew from 14.29% to 25.00%");
    assert_contains(out, "100% of it under main > load > parse\n");
    assert_contains(out, "main > load carries the growth");
    out = compare(1, OTHERS "app;main;load 20000\napp;main;load;lex 10000\n",
                  OTHERS "app;main;load 20000\napp;main;load;lex 20000\n");
    assert_contains(out, "load > lex carries the growth");
    assert_lacks(out, "inclusive");
}

Test(findings, an_input_leaves_no_trace_in_the_baselines_of_the_next)
{
    write_text("base", OTHERS "app;main;load;lex 10000\n");
    write_text("first", OTHERS "app;main;added 30000\n");
    write_text("new", OTHERS "app;main;load;lex 20000\n");
    const char *alone = run_command(PROGRAM " " CHECK " | sed '1d;$d'").out;
    assert_contains(alone, "lex grew");
    assert_contains(
        expect_status(1, "check --weight samples $(yes -- --baseline=base | head -5) first new")
            .out,
        alone);
}

Test(findings, the_path_is_the_one_that_carries_the_change)
{
    const char *out = compare(1, OTHERS "app;main;a;copy 20000\napp;main;b;copy 1000\n",
                              OTHERS "app;main;a;copy 20000\napp;main;b;copy 15000\n");
    assert_contains(out, "under main > b\n");
}

Test(findings, growth_spread_over_shared_helpers_is_blamed_on_their_caller)
{
    const char *out = compare(1, "app;main;a;spin 10000\napp;main;b;spin 90000\n",
                              "app;main;a;spin 14000\napp;main;b;spin 86000\n");
    assert_contains(out, "a grew from 10.00% to 14.00%");
}

Test(findings, recursion_counts_once)
{
    const char *out = compare(1, "app;main;b;x 90000\napp;main;f;f;f;x 10000\n",
                              "app;main;b;x 80000\napp;main;f;f;f;x 20000\n");
    assert_contains(out, "f grew from 10.00% to 20.00%");
}

Test(findings, a_new_function_is_a_regression)
{
    const char *out =
        compare(1, OTHERS "app;main 500\n", OTHERS "app;main 500\napp;main;log 4000\n");
    assert_contains(out, "log grew from 0.00%");
}

Test(findings, a_dearer_replacement_is_a_regression)
{
    const char *out =
        compare(1, OTHERS "app;main;quick_sort 5000\n", OTHERS "app;main;bubble_sort 30000\n");
    assert_contains(out, "bubble_sort grew");
}

Test(findings, a_significant_change_below_the_minimum_passes)
{
    compare(0, "app;main;a 1000\napp;main;b 999000\n", "app;main;a 9000\napp;main;b 991000\n");
    expect_status(1, CHECK " --max-increase 0.8");
}

Test(findings, inlining_a_callee)
{
    assert_harmless(OTHERS "app;main;parse 10000\napp;main;parse;lex 30000\n",
                    OTHERS "app;main;parse 40000\n", "Inlining or naming changed");
}

Test(findings, inlining_two_levels_that_are_still_called_elsewhere)
{
#define ELSEWHERE OTHERS "app;main;io;lex;peek 2000\n"
    assert_harmless(ELSEWHERE "app;main;parse 10000\napp;main;parse;lex 10000\n"
                              "app;main;parse;lex;peek 20000\n",
                    ELSEWHERE "app;main;parse 40000\n", "Inlining or naming changed");
}

Test(findings, inlining_a_wrapper_around_a_call_that_the_caller_makes_too)
{
    assert_harmless(OTHERS "app;main;parse 5000\napp;main;parse;memcpy 5000\n"
                           "app;main;parse;append 5000\napp;main;parse;append;memcpy 20000\n",
                    OTHERS "app;main;parse 10000\napp;main;parse;memcpy 25000\n",
                    "Inlining or naming changed");
}

Test(findings, inlining_a_function_that_has_callees_of_its_own)
{
    assert_harmless(OTHERS "app;main;run;parse 10000\napp;main;run;parse;lex;peek 30000\n",
                    OTHERS "app;main;run 10000\napp;main;run;lex;peek 30000\n",
                    "Inlining or naming changed");
}

Test(findings, a_stray_sample_does_not_hide_a_change_of_names)
{
    assert_harmless("app;main;old 10000\n", "app;main;new 9996\napp;main;old 4\n",
                    "Inlining or naming changed");
}

Test(findings, a_replacement_that_swamps_the_program_is_a_regression)
{
    const char *out = compare(1, "app;main;quick_sort 9500\napp;main;io 500\n",
                              "app;main;bubble_sort 500000\napp;main;io 500\n");
    assert_contains(out, "bubble_sort grew");
}

Test(findings, a_new_callee_that_raises_the_total_is_not_paid_for_by_its_callers_diluted_share)
{
    const char *base = "app;main;work 6000\napp;main;other 4000\n";
    const char *out =
        compare(1, base, "app;main;work 6000\napp;main;work;slow 3000\napp;main;other 4000\n");
    assert_contains(out, "slow grew from 0.00% to 23.08%");
    assert_lacks(out, "Inlining");
    /* A longer run of the same work, with a call that is no longer inlined. */
    assert_harmless(base, "app;main;work 4700\napp;main;work;step 3300\napp;main;other 5000\n",
                    "Inlining or naming changed");
}

Test(findings, inlining_at_one_of_two_call_sites)
{
    assert_harmless(OTHERS "app;main;parse 10000\napp;main;parse;lex 30000\n",
                    OTHERS "app;main;parse 30000\napp;main;parse;lex 10000\n",
                    "Inlining or naming changed");
}

Test(findings, inlining_that_the_profile_shows)
{
    assert_harmless(OTHERS "app;main;parse;lex 30000\n", OTHERS "app;main;parse;lex_[i] 30000\n",
                    "PASS  max-increase");
}

Test(findings, renaming)
{
    assert_harmless(OTHERS "app;main;lex.isra.0 30000\n", OTHERS "app;main;lex.constprop.0 30000\n",
                    "Inlining or naming changed");
    assert_harmless("app;main;a::run;a::lex 6000\napp;main;a::run 3000\napp;main;a::io 1000\n",
                    "app;main;b::run;b::lex 6000\napp;main;b::run 3000\napp;main;b::io 1000\n",
                    "Inlining or naming changed");
}

Test(findings, real_growth_behind_a_change_of_inlining_is_still_caught)
{
    const char *out = compare(1, OTHERS "app;main;parse 5000\napp;main;parse;lex 5000\n",
                              OTHERS "app;main;parse 30000\n");
    assert_contains(out, "parse grew");
}

Test(findings, another_share_of_truncated_stacks)
{
    assert_harmless(OTHERS "app;main;load;parse;lex 40000\n",
                    OTHERS "app;main;load;parse;lex 10000\n"
                           "app;[truncated: stack-limit];parse;lex 30000\n",
                    "Truncated stacks went from");
}

Test(findings, only_marked_truncation_explains_growth)
{
    const char *out = compare(1, OTHERS "app;main;load;parse;lex 10000\napp;parse;lex 30000\n",
                              OTHERS "app;main;load;parse;lex 40000\n");
    assert_lacks(out, "Truncated stacks");
}

Test(findings, self_growth_is_caught_whatever_the_truncation)
{
    const char *out = compare(1, OTHERS "app;[truncated: stack-limit];lex 10000\n",
                              OTHERS "app;main;parse;lex 30000\n");
    assert_contains(out, "lex grew");
}

Test(findings, making_one_function_faster_does_not_blame_the_others)
{
    const char *out = compare(0, OTHERS "app;main;parse 60000\n", OTHERS "app;main;parse 6000\n");
    assert_contains(out, "cost no more");
}

Test(findings, a_phase_that_got_faster_displaces_the_others_even_on_a_slower_machine)
{
    const char *out =
        compare(0, "app;main;a;step 4500\napp;main;b;step 4000\napp;main;c;step 1500\n",
                "app;main;a;step 5000\napp;main;b;step 4450\napp;main;c;step 100\n");
    assert_contains(out, "cost no more: a, b.");
}

Test(findings, a_faster_machine_does_not_hide_a_regression)
{
    compare(
        1, OTHERS "app;main;parse 6000\n",
        "app;main;render 15000\napp;main;layout 10000\napp;main;io 5000\napp;main;parse 5000\n");
}

Test(findings, a_burst_of_interrupts_or_of_slow_pages)
{
#define FAULTS OTHERS "app;main;io;asm_exc_page_fault 2000\n"
    assert_harmless(FAULTS,
                    FAULTS "app;main;io;asm_exc_page_fault;get_page_from_freelist 30000\n"
                           "app;main;render;asm_sysvec_reschedule_ipi;schedule 3000\n",
                    "Interrupts and page allocation");
    write_text("base", OTHERS);
    write_text("new", OTHERS "app;main;io;asm_sysvec_call_function 30000\n");
    const char *out = expect_status(1, CHECK " --max-total-increase 5").out;
    assert_contains(out, "WARNING max-increase");
    assert_contains(out, "FAIL  max-total-increase");
}

Test(findings, more_page_faults_are_the_programs_own)
{
    const char *out = compare(1, FAULTS, FAULTS "app;main;io;asm_exc_page_fault 6000\n");
    assert_contains(out, "io > asm_exc_page_fault");
}

Test(findings, system_calls_are_the_programs_own)
{
    compare(1, OTHERS, OTHERS "app;main;io;write;entry_SYSCALL_64;vfs_write 9000\n");
}

Test(findings, commands_do_not_matter)
{
    const char *out =
        compare(0, "old;main;a 5000\nold;main;b 5000\n", "new;main;a 5000\nnew;main;b 5000\n");
    assert_lacks(out, "note:");
}
