#include "profile/filter.h"
#include "support/support.h"

#define SECOND UINT64_C(1000000000)

static struct error error;

/* The samples run from second 100 to second 200. */
static bool keeps(const char *ranges, uint64_t time)
{
    struct recording_info info = {.first_sample_time = 100 * SECOND,
                                  .last_sample_time = 200 * SECOND};
    struct filter filter = {0};
    cr_assert(filter_add_times(&filter, ranges, &error), "%s", error.message);
    bool kept = filter_keeps_time(&filter, &info, info.first_sample_time, time);
    filter_free(&filter);
    return kept;
}

Test(filter, times_in_seconds_are_exact_and_include_both_ends)
{
    const char *range = "9000000.000000001,9000000.5";
    uint64_t start = 9000000 * SECOND;
    cr_assert(!keeps(range, start) && keeps(range, start + 1));
    cr_assert(keeps(range, start + SECOND / 2) && !keeps(range, start + SECOND / 2 + 1));
    cr_assert(keeps(",5", 0) && !keeps(",5", 6 * SECOND));
    cr_assert(keeps("5,", UINT64_MAX) && !keeps("5,", SECOND));
    cr_assert(keeps("1,2 5,6", 5 * SECOND) && !keeps("1,2 5,6", 3 * SECOND));
}

Test(filter, slices_in_percent_share_out_every_sample_once)
{
    for (uint64_t second = 100; second <= 200; second++) {
        uint64_t time = second * SECOND;
        int slices = 0;
        for (int slice = 1; slice <= 10; slice++) {
            char range[32];
            snprintf(range, sizeof range, "10%%/%d", slice);
            slices += keeps(range, time);
        }
        cr_assert_eq(slices, 1, "second %u", (unsigned)second);
        cr_assert_eq(keeps("0%-25%,75%-100%", time), second < 125 || second >= 175);
        cr_assert_eq(keeps("50%", time), second < 150);
    }
}

Test(filter, refuses_what_is_no_time_range)
{
    static const char *const ranges[] = {
        "",      "x",       "2,1",   "1,2,3",  "-1,2", "1s",     "99999999999999,",
        "5%-1%", "0%-101%", "10%/0", "10%/11", "10%/", "10%20%", "nan%"};
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        struct filter filter = {0};
        cr_assert_not(filter_add_times(&filter, ranges[i], &error), "%s", ranges[i]);
        assert_contains(error.message, "START,STOP");
        filter_free(&filter);
    }
}

Test(filter, a_thread_must_pass_every_list)
{
    struct filter filter = {0};
    cr_assert(filter_keeps_thread(&filter, 1, 1, "any") && !filter_drops_samples(&filter));
    cr_assert(filter_add_ids(&filter.pids, "1,2", &error) &&
              filter_add_ids(&filter.pids, "0", &error));
    cr_assert(filter_add_ids(&filter.tids, "7", &error));
    filter_add_names(&filter.comms, "a,b");
    cr_assert(filter_keeps_thread(&filter, 2, 7, "b") && filter_keeps_thread(&filter, 0, 7, "a,b"));
    cr_assert_not(filter_keeps_thread(&filter, 3, 7, "a"));
    cr_assert_not(filter_keeps_thread(&filter, 1, 8, "a"));
    cr_assert_not(filter_keeps_thread(&filter, 1, 7, "ab"));
    static const char *const refused[] = {"", "1,", "1;2", "-1", "app", "4294967297"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        cr_assert_not(filter_add_ids(&filter.pids, refused[i], &error), "%s", refused[i]);
    filter_free(&filter);
}

Test(filter, a_long_name_matches_what_the_kernel_kept_of_it)
{
    struct filter filter = {0};
    filter_add_names(&filter.comms, "x86_64-linux-gnu-gcc");
    cr_assert(filter_keeps_thread(&filter, 1, 1, "x86_64-linux-gn"));
    cr_assert_not(filter_keeps_thread(&filter, 1, 1, "x86_64"));
    filter_free(&filter);
}
