/* Recordings from other projects, made by perf 3.x to 6.x and by other writers. */
#include "reading.h"

#include <stdio.h>
#include <unistd.h>

#define PUBLIC SHARED "/recordings/public/"

enum column {
    COLUMN_FILE = 0,
    COLUMN_SAMPLE_RECORDS = 8,
    COLUMN_COUNT,
};

static void check_file(const char *name, uint64_t sample_records)
{
    char *path = format_string(PUBLIC "%s", name);
    struct reading mapped = read_whole(path);
    cr_expect_eq(mapped.info->sample_records, sample_records, "%s", name);
    cr_expect_null(mapped.damage, "%s", mapped.damage);
    cr_expect(mapped.in_order, "%s", name);
    struct reading piped = read_whole(through_pipe(path));
    cr_expect(strcmp(piped.lines.items, mapped.lines.items) == 0, "%s differs when piped", name);
    cr_expect_null(piped.damage, "%s: %s", name, piped.damage);
    reading_free(&piped);
    reading_free(&mapped);
    free(path);
}

Test(public_recordings, each_is_whole_and_in_order_and_has_the_listed_samples)
{
    if (access(PUBLIC "INDEX.tsv", R_OK) != 0)
        cr_skip_test("there is no " PUBLIC);
    char *index = copy_string(read_file(PUBLIC "INDEX.tsv", NULL));
    char *rest = index;
    strsep(&rest, "\n"); /* the headings */
    size_t checked = 0;
    for (char *line; (line = strsep(&rest, "\n")) && *line; checked++) {
        const char *columns[COLUMN_COUNT];
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            columns[i] = strsep(&line, "\t");
        check_file(columns[COLUMN_FILE], strtoull(columns[COLUMN_SAMPLE_RECORDS], NULL, 10));
    }
    cr_assert_gt(checked, 0);
    free(index);
}
