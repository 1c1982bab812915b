#include "cli/scene.h"
#include "support/fixtures.h"

Test(cli_script, has_the_samples_of_every_event_in_the_layout_of_perf_script)
{
    struct builder scene = scene_begin();
    scene.cpu = 3;
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_UNNAMED}});
    scene_sample(&scene, (struct scene_sample){{IN_UNDESCRIBED}, .event = 1});
    scene_end(&scene);
    const char *path = scratch_path("subject");
    char *second = format_string("app       7 [003]     2.000000:         10 page-faults: \n"
                                 "\t          401208 undescribed+0x8 (%s)\n\n",
                                 path);
    char *both = format_string("app       7 [003]     1.000000:         10 cpu-clock: \n"
                               "\t          401240 [unknown] (%s)\n"
                               "\t          401048 outer+0x8 (%s)\n"
                               "\t          401001 _start+0x1 (%s)\n\n%s",
                               path, path, path, second);
    assert_prints("--format script", both);
    assert_prints("--format script --event page-faults", second);
    free(both);
    free(second);
}

Test(cli_script, shows_inlined_calls_and_lines_as_perf_does)
{
    const char *out = expect_status(0, DEMO "--format script --lines").out;
    assert_contains(out, " (inlined)\n  /tmp/fixture/demo.c:6\n\t");
    assert_contains(out, " (/tmp/fixture/demo)\n  /tmp/fixture/demo.c:11\n\t");
}

Test(cli_script, collapses_to_our_own_folded_output)
{
    assert_prints(DEMO "--format script | awk -f " SOURCE_ROOT
                       "/tests/cli/collapse.awk | LC_ALL=C sort",
                  expect_status(0, DEMO "--no-marks").out);
}

Test(cli_script, the_outcome_leaves_the_weight_readable)
{
    assert_prints(DEMO "--format script --show-outcome | awk -f " SOURCE_ROOT
                       "/tests/cli/collapse.awk | LC_ALL=C sort",
                  expect_status(0, DEMO "--no-marks").out);
}

Test(cli_script, with_lines_every_mapped_frame_is_followed_by_one)
{
    struct builder scene = scene_begin();
    scene_sample(&scene, (struct scene_sample){.chain = {IN_UNNAMED}});
    scene_sample(&scene, (struct scene_sample){.chain = {0x1234}});
    scene_end(&scene);
    const char *out = expect_status(0, "--format script --lines").out;
    assert_contains(out, "/subject)\n  ??:0\n\t          401001 _start+0x1 (");
    assert_contains(out, "/subject)\n  ??:0\n\n");
    assert_contains(out, " 1234 [unknown] ([unknown])\n\n");
}
