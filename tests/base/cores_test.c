#include "base/cores.h"
#include "support/support.h"

#include <limits.h>

/* `files` is a script that fills the mounts, and may use `put FILE TEXT`. */
static unsigned quota_of(const char *list, const char *files)
{
    struct command_result made =
        run_command("rm -rf mounts && mkdir mounts && cd mounts && "
                    "put() { mkdir -p \"$(dirname \"$1\")\" && echo \"$2\" >\"$1\"; } && %s",
                    files);
    cr_assert_eq(made.status, 0, "%s", made.err);
    return cgroup_quota(write_scratch_file("list", list, strlen(list)), scratch_path("mounts"));
}

Test(cores, a_quota_is_rounded_up_to_whole_cores)
{
    cr_assert_eq(quota_of("0::/\n", "put cpu.max '200000 100000'"), 2);
    cr_assert_eq(quota_of("0::/\n", "put cpu.max '250000 100000'"), 3);
    cr_assert_eq(quota_of("0::/\n", "put cpu.max '1000 100000'"), 1);
}

Test(cores, the_lowest_quota_among_the_ancestors_holds)
{
    cr_assert_eq(quota_of("0::/pods/job/step\n", "put pods/cpu.max '800000 100000' && "
                                                 "put pods/job/cpu.max '150000 50000' && "
                                                 "put pods/job/step/cpu.max 'max 100000' && "
                                                 "put pods/other/cpu.max '100000 100000'"),
                 3);
}

Test(cores, version_1_has_a_folder_for_the_cpu_controller)
{
    const char *list = "5:cpuset:/\n4:cpu,cpuacct:/docker/1f\n0::/\n";
    /* A container sees its own group as the root. */
    cr_assert_eq(quota_of(list, "put cpu,cpuacct/cpu.cfs_quota_us 400000 && "
                                "put cpu,cpuacct/cpu.cfs_period_us 100000"),
                 4);
    cr_assert_eq(quota_of(list, "put cpu,cpuacct/docker/1f/cpu.cfs_quota_us -1 && "
                                "put cpu,cpuacct/docker/1f/cpu.cfs_period_us 100000"),
                 UINT_MAX);
}

Test(cores, without_a_readable_quota_there_is_none)
{
    cr_assert_eq(cgroup_quota(scratch_path("absent"), scratch_folder()), UINT_MAX);
    cr_assert_eq(quota_of("0::/a\n\nnonsense\n", "put a/cpu.max '5 0' && put cpu.max ''"),
                 UINT_MAX);
}
