#include "process/dates.h"

#include <criterion/criterion.h>

static struct image_identity dated(struct recording_info recording, int64_t booted, uint64_t time)
{
    struct origin origin = {.host_booted_by = booted};
    struct image_identity identity = {.inode = 1, .origin = &origin};
    recording.perf_version = "6.1";
    date_mapping(&identity, &recording, time);
    identity.origin = NULL;
    return identity;
}

Test(dates, only_the_recording_host_dates_its_files)
{
    cr_expect_eq(dated((struct recording_info){0}, 0, 20000).mapped_by, 0);
    cr_expect_eq(dated((struct recording_info){0}, 500000, 20000).mapped_by, 520002);
    cr_expect_eq(dated((struct recording_info){0}, 500000, UINT64_MAX).mapped_by, 0);
}

Test(dates, times_that_neither_perf_nor_the_kernel_wrote_date_nothing)
{
    struct origin origin = {.host_booted_by = 500000};
    struct image_identity identity = {.inode = 1, .origin = &origin};
    date_mapping(&identity, &(struct recording_info){0}, 20000);
    cr_expect_eq(identity.mapped_by, 0);
    identity.generation = 7;
    date_mapping(&identity, &(struct recording_info){0}, 20000);
    cr_expect_eq(identity.mapped_by, 520002);
}

Test(dates, a_recorded_reference_replaces_the_boot)
{
    struct recording_info recording = {.clock_reference = {.date = 900000, .time = 19000}};
    cr_expect_eq(dated(recording, 500000, 20000).mapped_by, 901000);
}

Test(dates, a_recording_from_an_earlier_boot_is_dated_by_its_file)
{
    struct recording_info recording = {.written_at = 300000, .last_sample_time = 25000};
    cr_expect_eq(dated(recording, 500000, 20000).mapped_by, 295000);
    cr_expect_eq(dated(recording, 500000, 20000).recording_ended_by, 300000);
    cr_expect_eq(dated(recording, 500000, 0).mapped_by, 300000);
}
