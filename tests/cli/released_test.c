/* What 0.1.0 saved opens whole. tests/fixtures/released/save wrote the files. */
#include "cli/scene.h"

#define SAVED FIXTURES "/released/0.1.0/"

Test(cli_released, folded_stacks_keep_their_markers_and_suffixes)
{
    assert_prints("--annotate all " SAVED "demo.folded", read_file(SAVED "demo.folded", NULL));
    assert_prints("--annotate all " SAVED "causes.folded", read_file(SAVED "causes.folded", NULL));
    assert_prints("--annotate all " SAVED "marks.folded",
                  "app;_start_[s];main;run_[j];read_[k] 7\n");
    assert_prints("--no-marks " SAVED "marks.folded", "app;_start;main;run;read 7\n");
    assert_lacks(expect_status(0, "--no-marks " SAVED "causes.folded").out, "truncated");
}

Test(cli_released, a_pprof_file_keeps_its_stacks_outcomes_and_kinds_of_code)
{
#define AS_FOLDED "--annotate all --weight samples " SAVED
    assert_prints(AS_FOLDED "demo.pb.gz", read_file(SAVED "demo.folded", NULL));
    assert_prints(AS_FOLDED "causes.pb.gz", read_file(SAVED "causes.folded", NULL));
    assert_prints(AS_FOLDED "marks.pb.gz", read_file(SAVED "marks.folded", NULL));
}

Test(cli_released, a_pprof_file_keeps_its_event_periods_threads_lines_and_losses)
{
    assert_contains(expect_status(0, "-e cpu-clock --root tid --lines " SAVED "causes.pb.gz").out,
                    "causes-25792/25792;[truncated: stack-limit];large_frame "
                    "(/tmp/fixture/causes.c:18) 56168504\n");
    assert_contains(expect_status(0, "check --max-lost 0 " SAVED "causes.pb.gz").out,
                    "0.00% of samples were lost");
}

Test(cli_released, every_line_of_a_rule_file_takes_effect)
{
    const char *out = expect_status(0, "check --rules " SAVED "rules.ini " SAVED "demo.pb.gz").out;
    static const char *const rules[] = {
        "min-samples 10: 737 samples",
        "min-complete 50: 94.70%",
        "max-lost 1:",
        "max-unnamed 50:",
        "max-share ^(main|_start)$=100: 94.71%",
        "max-self-share ^_start$=5:",
        "max-increase 2:",
        "max-total-increase 15:",
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        assert_contains(out, rules[i]);
}
