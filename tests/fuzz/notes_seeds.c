#include "fuzz.h"

#include "perfdata/notes.h"
#include "support/support.h"

/* What a live process adds at the end: a corrected name, and two functions at one address. */
static void add_with_late_names(struct seeds *seeds, const char *piped)
{
    static const struct stored_name names[] = {
        {.id = 0, .path = "/tmp/perf-1.map", .function = "late", .file = "a.js", .line = 3},
        {.id = 1, .path = "/tmp/perf-1.map", .function = "second", .since = 2},
        {.id = 1, .path = "/tmp/perf-1.map", .function = "first", .function_offset = 4},
        {.id = 2, .path = "[kernel.kallsyms]", .function = "schedule", .in_kernel = true},
    };
    struct packer content = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        pack_stored_name(&content, &names[i]);
    struct packer file = {0};
    pack_end_note(&file, 0);
    size_t end_size = file.bytes.count;
    size_t size;
    const char *recording = read_file(piped, &size);
    size -= end_size;
    file.bytes.count = 0;
    text_append(&file.bytes, recording, size);
    pack_note(&file, NOTE_FINAL_NAMES, packed(&content));
    pack_end_note(&file, file.bytes.count - size);
    const char *path = write_scratch_file("late", file.bytes.items, file.bytes.count);
    assert_contains(run_command(PROGRAM " late").out, ";late ");
    add_seed_file(seeds, path);
    array_free(&file.bytes);
    array_free(&content.bytes);
}

void add_seeds(struct seeds *seeds)
{
    add_seed_file(seeds, FIXTURES "/notes/1-names.data");
    add_seed_file(seeds, FIXTURES "/notes/1-stitched.data");
    add_seed_file(seeds, FIXTURES "/causes/perf.data");
    run_command(PROGRAM " --format perf " FIXTURES "/notes/1-names.data | cat >piped");
    add_seed_file(seeds, scratch_path("piped"));
    add_with_late_names(seeds, scratch_path("piped"));
}
