#include "fuzz.h"

#include "support/jitdump.h"

static void add_unwinding(struct encoder out, uint64_t time, bool has_header_first)
{
    static const char frames[] = "\x10\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x03\0\0";
    uint64_t size = sizeof frames + 12;
    size_t start = jitdump_start(out, JITDUMP_UNWINDING, time, (uint64_t[]){size, 12, size}, 3);
    if (has_header_first) {
        text_append(out.bytes, "\x01\x04\xff\xff", 4);
        encode(out, 0x9000, 8);
    }
    text_append(out.bytes, frames, sizeof frames);
    encode_zeroes(out, has_header_first ? 0 : 12);
    jitdump_end(out, start);
}

static void add_dump(struct seeds *seeds, bool swapped, bool counts_cycles)
{
    struct text dump = {0};
    struct encoder out = {&dump, swapped};
    jitdump_header(out, 1, counts_cycles);
    size_t lines = jitdump_start(out, JITDUMP_LINES, 9, (uint64_t[]){0x1000, 2}, 2);
    jitdump_line(out, 0x1000, 7, "a.js");
    jitdump_line(out, 0x1002, 8, "\xff");
    jitdump_end(out, lines);
    add_unwinding(out, 9, false);
    jitdump_load(out, 42, 20, 0x1000, "first", "11111");
    jitdump_load(out, 42, 10, 0x1002, "twin", "11111");
    add_seed(seeds, dump.items, dump.count);
    jitdump_move(out, 30, 0x1000, 0x2000);
    add_unwinding(out, 39, true);
    jitdump_load(out, 43, 40, 0x1000, "of a child", "222");
    add_seed(seeds, dump.items, dump.count);
    array_free(&dump);
}

void add_seeds(struct seeds *seeds)
{
    add_dump(seeds, false, false);
    add_dump(seeds, false, true);
    add_dump(seeds, true, false);

    static const char *const maps[] = {
        "1000 100 old\n1040 10 JS:*new a.js:1\n1000 8 newest\n1080 100 old",
        "\357\273\2770x00000000000010A0 0x10 A.b(int, long)\r\n\r\n# a note\n  3000\t10\tlast \r\n",
        "0 ffffffffffffffff all\nffffffffffffff00 1000 past the end\n7f1200000000 0 empty\n",
    };
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        add_seed(seeds, maps[i], strlen(maps[i]));
}
