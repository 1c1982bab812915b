#include "fuzz.h"

#include "support/support.h"

void add_seeds(struct seeds *seeds)
{
    add_seed_file(seeds, FIXTURES "/notes/1-names.data");
    add_seed_file(seeds, FIXTURES "/notes/1-stitched.data");
    add_seed_file(seeds, FIXTURES "/causes/perf.data");
    run_command(PROGRAM " --format perf " FIXTURES "/notes/1-names.data | cat >piped");
    add_seed_file(seeds, scratch_path("piped"));
}
