/* The check that keeps a skipped test from passing CI unnoticed. */
#include "support/profiles.h"

static struct command_result check_skips(const char *tap, const char *log)
{
    require_program("python3");
    run_command("mkdir -p tests meson-logs");
    write_text("tests/unit.tap", tap);
    write_text("meson-logs/testlog.json", log);
    return run_command(SOURCE_ROOT "/tools/check-skips .");
}

Test(skips, only_a_listed_test_with_its_listed_message_may_skip)
{
    const char *listed = "ok - a::b  (0.02s)\n"
                         "ok - arm_recordings::shared_armhf  # SKIP /src/../shared is absent\n";
    cr_assert_eq(check_skips(listed, "").status, 0);
    struct command_result result =
        check_skips("ok - arm_recordings::shared_armhf  # SKIP xz is not installed\n", "");
    cr_assert_eq(result.status, 1);
    assert_contains(result.out, "allowed-skips: arm_recordings::shared_armhf: xz is not");
}

Test(skips, whole_programs_and_python_tests_count_too)
{
    struct command_result result =
        check_skips("", "{\"name\": \"whole\", \"result\": \"SKIP\", \"returncode\": 77}\n"
                        "{\"name\": \"tools\", \"result\": \"OK\", "
                        "\"stderr\": \"test_x (a.B.test_x) ... skipped 'no libc'\\n\"}\n");
    cr_assert_eq(result.status, 1);
    assert_contains(result.out, "allowed-skips: whole: exit status 77\n");
    assert_contains(result.out, "allowed-skips: a.B.test_x: no libc\n");
}
