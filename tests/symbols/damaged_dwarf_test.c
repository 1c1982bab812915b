/* Damaged DWARF may cost inlined calls and lines, but no symbol's name, and must not crash. */
#include "named_program.h"

#include <criterion/criterion.h>

enum {
    ROUNDS = 150,
    BYTES_PER_ROUND = 6,
};

struct span {
    size_t offset, size;
};

static void damage(uint8_t *bytes, struct span section, uint64_t *random)
{
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    for (uint64_t count = 1 + next_random(random) % BYTES_PER_ROUND; count--;) {
        uint64_t value = next_random(random);
        bytes[section.offset + next_random(random) % section.size] =
            value & 0x100 ? (uint8_t)value : extremes[(value >> 9) % COUNT_OF(extremes)];
    }
}

/* Damages `victim`, which is `program` or one of its debug files, in one section at a time. */
static void expect_to_survive(const char *program, const char *victim)
{
    const char *problem;
    struct elf_file *file = elf_file_open(scratch_path(victim), &problem);
    cr_assert_not_null(file);
    ARRAY(struct span) sections = {0};
    ARRAY_FOREACH(section, &file->sections)
        if (starts_with(section->name, ".debug_") && section->stored.size)
            array_push(&sections,
                       (struct span){(size_t)(section->stored.data - file->contents.bytes.data),
                                     section->stored.size});
    elf_file_close(file);

    size_t size;
    const char *intact = read_file(scratch_path(victim), &size);
    uint8_t *bytes = allocate(size, 1);
    uint64_t random = 1;
    for (size_t round = 0; round < ROUNDS && sections.count; round++) {
        memcpy(bytes, intact, size);
        damage(bytes, sections.items[round % sections.count], &random);
        write_scratch_file(victim, bytes, size);
        char *frames = all_frames_of(program, (struct naming_options){true, true});
        cr_assert_not_null(strstr(frames, "main"), "round %zu", round);
        free(frames);
    }
    cr_expect_gt(sections.count, 3);
    free(bytes);
    array_free(&sections);
}

TestSuite(damaged_dwarf, .timeout = 120);

Test(damaged_dwarf, in_the_program)
{
    build_program("g++ -g -O2 $PROGRAMS/chains.cpp -c -o second.o;"
                  "g++ -g -O2 -DWITH_MAIN $PROGRAMS/chains.cpp second.o -o chains");
    expect_to_survive("chains", "chains");
}

Test(damaged_dwarf, in_the_types_that_names_are_spelled_from)
{
    build_program("g++ -g -w $PROGRAMS/private.cpp -o private;"
                  "objcopy --wildcard --strip-symbol='_Z*' private");
    expect_to_survive("private", "private");
}

Test(damaged_dwarf, in_a_package)
{
    require_tools("dwp");
    build_program("gcc -g -gdwarf-4 -gsplit-dwarf -O2 -c $PROGRAMS/parts.c; gcc parts.o -o parts;"
                  "dwp -e parts -o parts.dwp; rm parts.dwo");
    expect_to_survive("parts", "parts.dwp");
}
