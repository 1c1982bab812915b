/* Each rule for "is this the recorded file?", from facts alone. */
#include "image/verdict.h"

#include "base/array.h"

#include <criterion/criterion.h>

#define SECONDS(count) ((count)*NANOSECONDS_PER_SECOND)
#define ID(byte) .build_id = {.bytes = {byte}, .size = BUILD_ID_MAX}

/* The file was written at 100 s and mapped at 1000 s; the recording ended at 2000 s. */
#define MAPPED                                                                                     \
    .device = 1, .inode = 7, .generation = 3, .mapped_by = SECONDS(1000),                          \
    .recording_ended_by = SECONDS(2000)
#define STATUS(number, its_generation, seconds)                                                    \
    .status = {.device = 1,                                                                        \
               .inode = (number),                                                                  \
               .generation = (its_generation),                                                     \
               .modified_at = SECONDS(seconds)}
#define INTACT STATUS(7, 3, 100)
#define ORIGINAL .fits_layout = true, .is_original = true
#define COPY STATUS(8, 4, 100), .fits_layout = true
#define NO NOT_REPLACED
#define DURING REPLACED_DURING_RECORDING
#define AFTER REPLACED_AFTER_RECORDING

static const struct {
    const char *name;
    struct image_identity mapping;
    struct file_facts file;
    const char *objection; /* a part of it */
    enum replacement replacement;
} cases[] = {
    {"the recorded id", {MAPPED, ID(1)}, {INTACT, ID(1)}, NULL, NO},
    {"another id", {MAPPED, ID(1)}, {INTACT, ID(2), ORIGINAL}, "another build", NO},
    {"a lost id", {MAPPED, ID(1)}, {INTACT, ORIGINAL}, "no build id", NO},
    {"same id, reinstalled", {MAPPED, ID(1)}, {STATUS(8, 4, 3000), ID(1), ORIGINAL}, NULL, AFTER},
    {"a later file's id", {MAPPED, ID(1)}, {STATUS(8, 4, 1500), ID(1)}, "replaced during", DURING},
    {"an id from the kernel", {ID(1)}, {STATUS(8, 4, 3000), ID(1)}, NULL, NO},
    {"the vdso", {.path = VDSO_PATH}, {INTACT}, NULL, NO},
    {"the 32-bit vdso", {.path = VDSO_PATH, ID(1)}, {ID(1), .is_32_bit = true}, "word size", NO},
    {"intact", {MAPPED}, {INTACT, ORIGINAL}, NULL, NO},
    {"an overlayfs layer", {MAPPED}, {STATUS(UINT64_C(1) << 60 | 7, 3, 100), ORIGINAL}, NULL, NO},
    {"another layout", {MAPPED}, {INTACT, .is_original = true}, "do not fit", NO},
    {"an old file moved there", {MAPPED}, {STATUS(8, 3, 100), ORIGINAL}, "another inode)", NO},
    {"within the dating error", {MAPPED}, {STATUS(8, 3, 990), ORIGINAL}, "another inode)", DURING},
    {"a reused inode", {MAPPED}, {STATUS(7, 4, 100), ORIGINAL}, "generation", NO},
    {"an unknown generation", {MAPPED}, {STATUS(7, 0, 100), ORIGINAL}, NULL, NO},
    {"overwritten early", {MAPPED}, {STATUS(7, 3, 1500), ORIGINAL}, "after it was mapped", DURING},
    {"overwritten late", {MAPPED}, {STATUS(7, 3, 3000), ORIGINAL}, "after the recording", AFTER},
    {"a reinstalled package",
     {MAPPED},
     {STATUS(8, 4, 3000), ORIGINAL, .was_installed_before = true},
     NULL,
     AFTER},
    {"deleted, no inode", {.path = "/app (deleted)"}, {INTACT, ORIGINAL}, "another inode)", NO},
    {"a copy", {MAPPED}, {COPY}, NULL, NO},
    {"a false copy", {MAPPED}, {COPY, .differs_from_original = true}, "still at its path", NO},
    {"a stray copy", {MAPPED}, {COPY, .needs_recorded_inode = true}, "another inode)", NO},
};

Test(verdict, follows_from_the_facts)
{
    const struct origin origin = {.recorded_at = SECONDS(2000)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct image_identity mapping = cases[i].mapping;
        mapping.path = mapping.path ?: "/app";
        mapping.origin = &origin;
        struct verdict verdict = judge_file(&mapping, &cases[i].file);
        const char *expected = cases[i].objection;
        const char *objection = verdict.objection ?: "none";
        cr_expect(expected ? strstr(objection, expected) != NULL : !verdict.objection, "%s: %s",
                  cases[i].name, objection);
        cr_expect_eq(verdict.replacement, cases[i].replacement, "%s", cases[i].name);
    }
}
