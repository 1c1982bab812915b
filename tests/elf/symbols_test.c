#include "elf/alias.h"
#include "support/specimen.h"

#include <criterion/criterion.h>

#define MACROS                                                                                     \
    ".text\n"                                                                                      \
    ".macro sized name, size; .type \\name, %function; .size \\name, \\size; \\name:; .endm\n"     \
    ".macro public name, size; .globl \\name; sized \\name, \\size; .endm\n"

Test(image_symbols, aliases_resolve_to_the_name_people_know)
{
    /* The first of each pair must win. */
    const struct alias pairs[][2] = {
        {{"malloc", .is_exported = true}, {"__libc_malloc", .is_exported = true}},
        {{"fwrite", .is_exported = true, .is_weak = true}, {"_IO_fwrite", .is_exported = true}},
        {{"__libc_start_main@@V2", .is_exported = true}, {.name = "__libc_start_main_impl"}},
        {{"__vdso_time", .is_exported = true}, {"time", .is_exported = true, .is_weak = true}},
        {{"pthread_spin_unlock", .is_exported = true}, {"pthread_spin_init", .is_exported = true}},
        {{"strchr", .is_exported = true}, {"index", .is_exported = true, .is_weak = true}},
        {{"open", .is_exported = true}, {"open64", .is_exported = true}},
        {{"lseek64@@V2", .is_exported = true}, {"llseek@V1", .is_exported = true}},
        {{.name = "__open_nocancel"}, {.name = "__GI___open_nocancel"}},
        {{.name = "__memmove_avx_unaligned"}, {.name = "__memcpy_avx_unaligned"}},
        {{"function", .is_typed = true}, {"label", .is_exported = true}},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        cr_expect(alias_is_better(&pairs[i][0], &pairs[i][1]), "%s", pairs[i][0].name);
        cr_expect_not(alias_is_better(&pairs[i][1], &pairs[i][0]), "%s", pairs[i][1].name);
    }
}

Test(image_symbols, versions_are_dropped_and_old_ones_lose)
{
    shell("echo 'V1 {}; V2 { local: *_code; } V1;' >versions");
    assemble_library("lib",
                     MACROS "public new_code, 16; public old_code, 16; .skip 16\n"
                            ".symver new_code, current@@V2; .symver old_code, old@V1\n",
                     "-Wl,--version-script=versions");
    shell("strip -o stripped lib");
    uint64_t address = address_of("lib", "new_code");
    cr_expect_str_eq(name_at(image_of("lib"), address), "current");
    cr_expect_str_eq(name_at(image_of("stripped"), address), "current");
}

Test(image_symbols, a_gap_has_no_name_and_the_innermost_function_wins)
{
    assemble_library("lib",
                     MACROS "sized first, 16; .skip 8; inside: .skip 24\n"
                            "sized outer, 9000; .skip 16; sized inner, 16; .skip 9000\n"
                            ".type table, %object; table: .skip 16; .size table, 16\n",
                     "");
    struct image *image = image_of("lib");
    uint64_t first = address_of("lib", "first");
    const struct {
        uint64_t offset;
        const char *name;
    } expected[] = {{0, "first"},  {15, "first"}, {16, ""},        {32, "outer"}, {48, "inner"},
                    {63, "inner"}, {64, "outer"}, {9031, "outer"}, {9032, ""},    {9050, ""}};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        cr_expect_str_eq(name_at(image, first + expected[i].offset), expected[i].name, "%zu", i);
    cr_expect_str_eq(name_at(image, first - 1), "");
}

Test(image_symbols, a_label_runs_to_the_next_symbol_or_the_end_of_its_section)
{
    assemble_library("lib",
                     MACROS "label: .skip 16; \"$d\": .skip 16; sized next, 16; .skip 16\n"
                            "last: .skip 16\n"
                            ".section .other, \"ax\"; .skip 64\n",
                     "");
    struct image *image = image_of("lib");
    uint64_t label = address_of("lib", "label");
    struct code_symbol symbol;
    cr_assert(image_symbol_at(image, label + 31, &symbol));
    cr_expect_str_eq(symbol.name, "label");
    cr_expect(symbol.address == label && symbol.size == 32 && !symbol.has_size);
    cr_expect_str_eq(name_at(image, label + 63), "last");
    cr_expect_str_eq(name_at(image, label + 64), "");
}

Test(image_symbols, a_label_does_not_run_on_into_a_stripped_function)
{
    assemble_library("lib",
                     MACROS ".globl label; label: .skip 16\n"
                            "sized private, 16; .cfi_startproc; .skip 16; .cfi_endproc\n",
                     "");
    shell("strip -o stripped lib");
    struct image *image = image_of("stripped");
    cr_expect_str_eq(name_at(image, address_of("lib", "label") + 15), "label");
    cr_expect_str_eq(name_at(image, address_of("lib", "private")), "");
}

Test(image_symbols, spellings_of_mold_and_go)
{
    assemble_library("lib",
                     MACROS "sized start, 4; .skip 4; \"free$plt\": .skip 4\n"
                            "\"example.com/a@v1.F\": .skip 4\n",
                     "");
    struct image *image = image_of("lib");
    cr_expect_str_eq(name_at(image, address_of("lib", "start") + 4), "free@plt");
    cr_expect_str_eq(name_at(image, address_of("lib", "start") + 8), "example.com/a@v1.F");
}

Test(image_symbols, every_byte_of_many_functions_is_attributed)
{
    enum {
        COUNT = 2000,
    };
    uint32_t sizes[COUNT];
    uint64_t seed = 5;
    struct text source = {0};
    text_append_string(&source, MACROS);
    for (size_t i = 0; i < COUNT; i++) {
        sizes[i] = 1 + (uint32_t)(next_random(&seed) % (i % 100 ? 40 : 3000));
        text_printf(&source, "sized f%zu, %u; .skip %zu\n", i, sizes[i], sizes[i] + i % 3);
    }
    assemble_library("lib", text_string(&source), "");
    array_free(&source);
    struct image *image = image_of("lib");
    uint64_t address = address_of("lib", "f0");
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT; i++) {
        for (size_t offset = 0; offset < sizes[i] + i % 3; offset++) {
            const char *name = name_at(image, address++);
            wrong +=
                offset < sizes[i] ? !name[0] || strtoul(name + 1, NULL, 10) != i : name[0] != 0;
        }
    }
    cr_expect_eq(wrong, 0);
}

Test(image_symbols, thumb_functions_and_labels)
{
    require_tool("clang");
    shell("echo '.thumb; .type f, %%function; f: nop; nop; .size f, 4; label: nop; nop; .word 0;"
          ".arm; wide: nop' >arm.s; clang --target=armv7-linux-gnueabihf -fuse-ld=lld -nostdlib "
          "-shared -Wl,-Ttext=0x10000 -o lib arm.s");
    struct image *image = image_of("lib");
    struct code_symbol symbol;
    cr_assert(image_symbol_at(image, 0x10000, &symbol));
    cr_expect(strcmp(symbol.name, "f") == 0 && symbol.address == 0x10000 && symbol.is_thumb);
    cr_assert(image_symbol_at(image, 0x10008, &symbol));
    cr_expect(strcmp(symbol.name, "label") == 0 && symbol.is_thumb);
    cr_assert(image_symbol_at(image, 0x1000c, &symbol));
    cr_expect(strcmp(symbol.name, "wide") == 0 && !symbol.is_thumb);
}

Test(image_symbols, an_answer_holds_as_far_as_it_says)
{
    assemble_library("lib",
                     MACROS "sized outer, 900; .skip 16; sized inner, 16; .skip 500\n"
                            "sized overlapping, 600; .skip 700; label: .skip 50\n",
                     "");
    struct image *image = image_of("lib");
    uint64_t outer = address_of("lib", "outer");
    size_t saved = 0;
    for (uint64_t address = outer; address < outer + 1300; address++) {
        struct code_symbol symbol;
        if (!image_symbol_at(image, address, &symbol))
            continue;
        cr_assert_gt(symbol.valid_until, address);
        cr_assert_str_eq(name_at(image, symbol.valid_until - 1), symbol.name);
        if (symbol.valid_until > address + 1) {
            cr_assert_str_eq(name_at(image, address + 1), symbol.name);
            saved++;
        }
    }
    cr_expect_gt(saved, 1000);
}

Test(image_symbols, an_answer_ends_with_the_code_whatever_size_is_claimed)
{
    assemble_library("lib", MACROS "sized overlong, 100000; .skip 1001\n", "");
    struct image *image = image_of("lib");
    uint64_t end = address_of("lib", "overlong") + 1001;
    struct code_symbol symbol;
    cr_assert(image_symbol_at(image, end - 1, &symbol));
    cr_expect_str_eq(name_at(image, symbol.valid_until - 1), "overlong");
}

Test(image_symbols, a_go_table_that_runs_past_the_last_address_names_nothing)
{
    write_go_program("program.s", "-16");
    shell("cc -static -nostdlib -s -o program program.s");
    cr_expect_str_eq(name_at(image_of("program"), 0), "");
}

Test(image_symbols, gos_table_gives_the_frame_sizes_of_compiled_functions)
{
    write_go_program("program.s", "text");
    shell("cc -static -nostdlib -o whole program.s && strip -o program whole");
    struct image *image = image_of("program");
    uint64_t text = address_of("whole", "text");
    cr_assert_eq(image_open(image), IMAGE_USABLE);
    const uint32_t offsets_and_sizes[][2] = {{0, 0}, {3, 0}, {4, 24}, {23, 24}, {24, 0}};
    uint32_t size;
    for (size_t i = 0; i < COUNT_OF(offsets_and_sizes); i++) {
        cr_expect(image_go_frame_size_at(image, text + offsets_and_sizes[i][0], &size));
        cr_expect_eq(size, offsets_and_sizes[i][1]);
    }
    cr_expect_not(image_go_frame_size_at(image, text + 25, &size), "padding");
    cr_expect_not(image_go_frame_size_at(image, text + 32, &size), "assembly");
}

Test(image_symbols, a_stripped_go_program_keeps_its_runtimes_table)
{
    const char *text_starts[] = {"text", "0"};
    for (size_t i = 0; i < COUNT_OF(text_starts); i++) {
        write_go_program("program.s", text_starts[i]);
        shell("cc -static -nostdlib -o whole program.s && strip -o program whole");
        struct image *image = image_of("program");
        uint64_t text = address_of("whole", "text");
        cr_expect_str_eq(name_at(image, text - 1), "");
        cr_expect_str_eq(name_at(image, text + 31), "main.f");
        cr_expect_str_eq(name_at(image, text + 32), "main.(*T).g");
        cr_expect_str_eq(name_at(image, text + 64), "");
    }
}
