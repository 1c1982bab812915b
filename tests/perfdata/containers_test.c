#include "reading.h"

#include "base/table.h"
#include "perfdata/format.h"

#include <elf.h>
#include <stdio.h>
#include <unistd.h>

static void assert_same_records(const char *path, const struct reading *expected, bool is_whole)
{
    struct reading reading = read_whole(path);
    cr_assert(strcmp(reading.lines.items, expected->lines.items) == 0, "%s differs", path);
    cr_assert_eq(reading.info->elf_machine, EM_X86_64);
    cr_assert_str_eq(reading.info->events.items[0].name, "cpu-clock");
    if (is_whole)
        cr_assert_null(reading.damage, "%s", reading.damage);
    else
        assert_contains(reading.damage, "perf did not finish it");
    reading_free(&reading);
}

Test(containers, all_give_the_same_records_in_both_byte_orders_with_and_without_rounds)
{
    struct builder plain = build_workload(24, 8192, false, true);
    struct reading expected = read_built(&plain);
    cr_assert(expected.in_order);
    cr_assert_eq(expected.samples, 24 * 24);
    cr_assert(starts_with(expected.lines.items, "1 exec 7/7 app\n2 mapping 7 1000+2000@0"));
    for (unsigned variant = 0; variant < 4; variant++) {
        struct builder builder = build_workload(24, 8192, variant & 1, variant & 2);
        for (enum container container = 0; container < CONTAINER_COUNT; container++) {
            char name[32];
            snprintf(name, sizeof name, "variant-%u-container-%u", variant, container);
            const char *path = builder_write(&builder, name, container);
            assert_same_records(path, &expected, container != CONTAINER_KILLED);
            if (container != CONTAINER_DIRECTORY && container != CONTAINER_COMPRESSED_DIRECTORY)
                assert_same_records(through_pipe(path), &expected, container != CONTAINER_KILLED);
        }
        builder_free(&builder);
    }
    reading_free(&expected);
}
