/* Libraries that are mapped from inside an archive, as Android maps them from an APK. */
#include "support/specimen.h"

enum {
    MEMBER_ROOM = 0x40000,
};

static const char *const members[] = {"first", "second"};

static void build_archive(void)
{
    shell("printf 'PK\\003\\004' >app.apk");
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        char *flags = format_string("-Dexported=in_%s", members[i]);
        build_library(members[i], (uint8_t)(i + 1), flags);
        free(flags);
        shell("truncate -s %zu app.apk; cat %s >>app.apk", (i + 1) * MEMBER_ROOM, members[i]);
    }
}

static struct image_identity mapping_of_member(size_t index)
{
    struct image_identity alone = identity_of(members[index]);
    return (struct image_identity){.path = scratch_path("app.apk"),
                                   .file_offset = (index + 1) * MEMBER_ROOM + alone.file_offset,
                                   .length = alone.length};
}

Test(archive, each_library_in_it_is_an_image_of_its_own)
{
    build_archive();
    struct image_store *store = image_store_create(&(struct search_options){0});
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        struct image_identity mapping = mapping_of_member(i);
        struct image *image = image_store_get(store, &mapping);
        cr_expect_eq(image_store_get(store, &mapping), image);
        cr_expect_eq(image_build_id(image).bytes[0], i + 1);
        char *function = format_string("in_%s", members[i]);
        /* In so small a library, addresses are offsets. */
        uint64_t offset = (i + 1) * MEMBER_ROOM + address_of(members[i], function);
        uint64_t address;
        cr_assert(image_address_of_offset(image, offset, &address));
        cr_expect_str_eq(name_at(image, address), function);
        free(function);
    }
    image_store_destroy(store);
}

Test(archive, a_mapping_that_fits_no_member_gets_none)
{
    build_archive();
    struct image_identity mapping = mapping_of_member(0);
    mapping.file_offset += MEMBER_ROOM / 2;
    cr_expect_eq(image_open(image_with((struct search_options){0}, mapping)), IMAGE_MISMATCH);
    mapping.file_offset = SMALLEST_PAGE;
    cr_expect_eq(image_open(image_with((struct search_options){0}, mapping)), IMAGE_BROKEN);
}
