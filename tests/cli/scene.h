/*
 * Recordings of subject.S with exactly the samples that a test asks for. Process 7 is called "app"
 * and maps the program; sample N is taken at second N + 1 and has the period 10.
 */
#pragma once

#include "support/builder.h"
#include "support/profiles.h"

/* Addresses within the functions of subject.S; in the first three, just after the call. */
enum {
    TEXT = 0x401000,
    IN_START = TEXT + 2,
    IN_OUTER = TEXT + 0x49,
    IN_TWIN = TEXT + 0x89,
    IN_LEAF = TEXT + 0xc0,
    IN_RED_ZONE = TEXT + 0x108,
    IN_VECTOR_REGISTER = TEXT + 0x148,
    IN_MALFORMED = TEXT + 0x188,
    IN_FIBER = TEXT + 0x1cb,
    IN_UNDESCRIBED = TEXT + 0x208,
    IN_UNNAMED = TEXT + 0x240,
};

enum {
    SCENE_PID = 7,
    SCENE_DUMP = 1024,
    CALLER_FRAME = 0x110, /* of outer and twin; all others take one word */
};

struct scene_sample {
    uint64_t chain[8]; /* under _start, root first; it ends at a 0 */
    int32_t pid, tid;  /* 0: SCENE_PID */
    uint32_t event;
    size_t copied; /* bytes of the dump; 0: all */
};

/* Builds the program as "subject" in the scratch folder, or skips the test. */
struct builder scene_begin(void);
void scene_sample(struct builder *scene, struct scene_sample sample);
/* Adds the time and period to a sample of any other kind. */
void scene_add(struct builder *scene, struct built_sample sample);
/* Writes "perf.data" and frees the builder. */
void scene_end(struct builder *scene);

#define assert_prints(arguments, expected)                                                         \
    do {                                                                                           \
        const char *printed = expect_status(0, arguments).out;                                     \
        cr_assert_str_eq(printed, expected, "%s gave:\n%s", arguments, printed);                   \
    } while (0)
