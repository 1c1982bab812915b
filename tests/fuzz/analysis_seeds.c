#include "base/numbers.h"
#include "fuzz.h"
#include "support/fixtures.h"

enum {
    PIECE_SIZE = 192,
    WITH_FUNCTION = 8,
    THUMB = 0x83,
};

static void add_code(struct seeds *seeds, uint8_t flags, const void *code, size_t size)
{
    const uint8_t header[] = {flags, (uint8_t)(size / 8 * 4), 0};
    struct text seed = {0};
    text_append(&seed, header, sizeof header);
    text_append(&seed, code, size);
    add_seed(seeds, seed.items, seed.count);
    seed.items[0] = (char)(flags | WITH_FUNCTION);
    add_seed(seeds, seed.items, seed.count);
    array_free(&seed);
}

static void add_program(struct seeds *seeds, uint8_t flags, const char *path)
{
    struct region code = fixture_section(path, ".text");
    for (size_t offset = 0; offset < code.size; offset += PIECE_SIZE)
        add_code(seeds, flags, code.data + offset, MIN(code.size - offset, PIECE_SIZE));
}

void add_seeds(struct seeds *seeds)
{
    add_program(seeds, 0, FIXTURES "/x86/made/awkward");
    add_program(seeds, 0, FIXTURES "/x86/made/shapes-gcc-64");
    add_program(seeds, 1, FIXTURES "/x86/made/shapes-gcc-32");

    /* Each saves its registers, branches over a call, restores them and returns. */
    static const uint32_t a64[] = {0xa9be7bfd, 0x910003fd, 0xf9000bf3, 0xb4000040,
                                   0x97fffffc, 0xf9400bf3, 0xa8c27bfd, 0xd65f03c0};
    static const uint32_t a32[] = {0xe92d4810, 0xe28db008, 0xe3500000, 0x08bd8810,
                                   0xebfffffa, 0xe24bd008, 0xe8bd8810};
    static const uint16_t thumb[] = {0xb590, 0xb083, 0xaf00, 0x2800, 0xbf18, 0x4780,
                                     0xf7ff, 0xfff8, 0x370c, 0x46bd, 0xbd90};
    add_code(seeds, 2, a64, sizeof a64);
    add_code(seeds, 3, a32, sizeof a32);
    add_code(seeds, THUMB, thumb, sizeof thumb);
}
