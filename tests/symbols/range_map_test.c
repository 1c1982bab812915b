#include "support/support.h"
#include "symbols/range_map.h"

#include <criterion/criterion.h>

Test(range_map, finds_the_last_range_that_holds_an_address)
{
    uint64_t random = 1;
    struct range_map map = {0};
    for (uint64_t value = 0; value < 200; value++) {
        uint64_t start = next_random(&random) % 2000;
        range_map_add(&map, start, start + next_random(&random) % 60, value);
    }
    range_map_seal(&map);
    for (uint64_t address = 0; address < 2100; address++) {
        const struct mapped_range *expected = NULL;
        ARRAY_FOREACH(range, &map)
            if (range->start <= address && address < range->end)
                expected = range;
        cr_assert_eq(range_map_find(&map, address), expected);
    }
    array_free(&map);
}

Test(range_map, ignores_dropped_code)
{
    struct range_map map = {0};
    range_map_add(&map, 0, 5000, 1);
    range_map_add(&map, 1, 5000, 2);
    range_map_add(&map, UINT64_MAX, UINT64_MAX + 5000, 3);
    range_map_seal(&map);
    cr_expect_null(range_map_find(&map, 4096));
}
