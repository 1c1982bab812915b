#include "process/jit_foreign_maps.h"
#include "support/support.h"

#include <criterion/criterion.h>

static bool finds(struct foreign_maps *maps, bool is_live, uint64_t start)
{
    struct search_options options = {.symfs = scratch_folder()};
    struct jit_places places = {&options, .is_live = is_live};
    struct file_contents contents;
    bool found = foreign_maps_load(maps, &places, &(struct jit_range){start, 0x1000}, 1, &contents);
    file_contents_free(&contents);
    return found;
}

Test(foreign_maps, a_map_belongs_to_the_regions_in_which_its_functions_start)
{
    run_command("printf '5000 10 g\\n1000 10 f\\n' >perf-1.map");
    struct foreign_maps *maps = foreign_maps_create();
    cr_expect(finds(maps, false, 0x1000) && finds(maps, false, 0x4001));
    cr_expect_not(finds(maps, false, 0) || finds(maps, false, 0x1001) ||
                  finds(maps, false, 0x6000));
    foreign_maps_destroy(maps);
}

Test(foreign_maps, only_a_live_recording_looks_for_new_and_longer_maps)
{
    run_command("echo '1000 10 f' >perf-1.map");
    struct foreign_maps *maps = foreign_maps_create();
    cr_expect_not(finds(maps, true, 0x2000));
    run_command("echo '2000 10 g' >>perf-1.map; echo '3000 10 h' >perf-2.map");
    cr_expect_not(finds(maps, false, 0x2000) || finds(maps, false, 0x3000));
    cr_expect(finds(maps, true, 0x2000) && finds(maps, true, 0x3000));
    foreign_maps_destroy(maps);
}
