#include "fuzz.h"
#include "support/fixtures.h"

static void add_program(struct seeds *seeds, const char *path)
{
    struct region frames = fixture_section(path, ".eh_frame");
    struct text seed = {0};
    text_append(&seed, "\0\0", 2);
    text_append(&seed, frames.data, frames.size);
    add_seed(seeds, seed.items, seed.count);
    array_free(&seed);
}

void add_seeds(struct seeds *seeds)
{
    add_program(seeds, DEMO_PROGRAM);
    add_program(seeds, CAUSES_PROGRAM);

    static const char with_header_and_expression[] =
        "\0\x14"
        "\x01\x1b\x03\x3b\x10\0\0\0\x01\0\0\0\0\xf0\xff\xff\x28\0\0\0"
        "\x10\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x03\0\0\0"
        "\x1c\0\0\0\x18\0\0\0\xec\x0f\0\0\x20\0\0\0\0"
        "\x0f\x0b\x77\x08\x80\0\x3f\x1a\x3b\x2a\x33\x24\x22\x0a\x0b";
    add_seed(seeds, with_header_and_expression, sizeof with_header_and_expression - 1);
}
