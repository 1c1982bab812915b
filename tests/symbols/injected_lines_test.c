#include "support/encoder.h"
#include "support/specimen.h"
#include "symbols/symbolizer.h"

/* A line record and load number 7, whose five bytes of code are at 0x1000. */
static void write_dump(const char *code)
{
    static const uint32_t words[] = {
        0x4A695444, 1,  40, 62, 0,      42, 0, 0, 0,      0,        /* header */
        2,          52, 0,  0,  0x1000, 0,  1, 0, 0x1002, 0, 33, 0, /* one line */
    };
    static const uint32_t load[] = {0, 63, 0, 0, 42, 42, 0x1000, 0, 0x1000, 0, 5, 0, 7, 0};
    struct text dump = {0};
    struct encoder little_endian = {&dump, HOST_IS_BIG_ENDIAN};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        encode(little_endian, words[i], 4);
    text_append(&dump, "a.j", 4);
    for (size_t i = 0; i < COUNT_OF(load); i++)
        encode(little_endian, load[i], 4);
    text_append(&dump, "f", 2);
    text_append_string(&dump, code);
    write_scratch_file("jit-42.dump", dump.items, dump.count);
    array_free(&dump);
}

static uint32_t line_at(uint64_t offset)
{
    struct search_options search = {0};
    struct symbolizer *symbolizer =
        symbolizer_create(&search, (struct naming_options){.lines = true});
    struct module module = {.kind = MODULE_FILE, .image = image_of("jitted-42-7.so")};
    struct name_request request = {.module = &module,
                                   .offset = address_of("jitted-42-7.so", "f") + offset};
    symbolizer_resolve(symbolizer, &request, 1, 1);
    cr_assert_eq(request.names.count, 1);
    uint32_t line = request.names.frames[0].line;
    symbolizer_destroy(symbolizer);
    return line;
}

Test(injected_lines, come_from_the_dump_beside_the_file_if_it_has_the_same_code)
{
    assemble_library("jitted-42-7.so", ".text; f: .ascii \"12345\"; .size f, 5", "");
    cr_expect_eq(line_at(3), 0);
    write_dump("12345");
    cr_expect_eq(line_at(1), 0);
    cr_expect_eq(line_at(3), 33);
    write_dump("54321");
    cr_expect_eq(line_at(3), 0);
}
