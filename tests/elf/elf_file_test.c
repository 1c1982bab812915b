#include "elf/symbol_table.h"
#include "image/debug_files.h"
#include "support/encoder.h"
#include "support/specimen.h"

#include <criterion/criterion.h>
#include <link.h>

Test(elf_file, any_class_byte_order_and_machine_is_read)
{
    require_tool("clang");
    const char *targets[] = {"i386", "aarch64", "powerpc", "aarch64_be"};
    build_library("native", 1, "");
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        shell("clang --target=%s-linux-gnu -fuse-ld=lld -nostdlib -shared -fPIC -g -gz "
              "-Wl,--build-id=0x01020304 -o lib library.c",
              targets[i]);
        struct image *image = image_of("lib");
        cr_expect_str_eq(name_at(image, address_of("lib", "hidden") + 1), "hidden");
        cr_expect_str_eq(build_id_format(&image_header(image)->build_id).hex, "01020304");
        struct region strings = image_section(image, ".debug_str");
        cr_expect(strings.size && memmem(strings.data, strings.size, "exported", 8));
    }
}

Test(elf_file, offsets_go_through_the_segment_that_holds_them)
{
    require_tool("ld.lld");
    build_library("lib", 1, "-fuse-ld=lld");
    struct image *image = image_of("lib");
    struct region text = image_section(image, ".text");
    uint64_t offset = (uint64_t)(text.data - image_binary(image)->contents.bytes.data);
    uint64_t address = 0;
    cr_assert(image_address_of_offset(image, offset, &address));
    cr_expect(address == text.address && address != offset);
    cr_expect_not(image_address_of_offset(image, 1 << 30, &address));

    bool executable = false;
    struct region segment = image_read_only_segment(image, text.address, &executable);
    cr_expect(executable && region_from(segment, text.address).data == text.data);
    uint64_t writable = image_section(image, ".dynamic").address;
    cr_expect_eq(image_read_only_segment(image, writable, &executable).size, 0);
}

Test(elf_file, program_headers_stand_in_for_section_headers)
{
    const char *flags[] = {"-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        build_library("whole", 1, flags[i]);
        size_t size;
        char *bytes = (char *)read_file(scratch_path("whole"), &size);
        ElfW(Ehdr) *header = (void *)bytes;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
        write_scratch_file("bare", bytes, size);

        struct image *bare = image_with((struct search_options){0}, identity_with_id("bare", 1));
        struct region whole = image_section(image_of("whole"), ".eh_frame");
        cr_expect_eq(image_section(bare, ".eh_frame").address, whole.address);
        cr_expect_geq(image_section(bare, ".eh_frame").size, whole.size);
        cr_expect_str_eq(name_at(bare, address_of("whole", "exported")), "exported");
    }
}

Test(elf_file, a_compressed_file_is_unpacked)
{
    build_library("lib", 1, "");
    const char *tools[] = {"xz", "zstd", "gzip"};
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        shell("%s <lib >packed; head -c 200 packed >cut", tools[i]);
        cr_expect_str_eq(name_at(image_of("packed"), address_of("lib", "hidden")), "hidden");
        cr_expect_eq(image_open(image_of("cut")), IMAGE_BROKEN);
    }
}

/* Returns whether the function was still named. */
static bool read_everything(const struct elf_file *file, uint64_t function)
{
    ARRAY_FOREACH(section, &file->sections)
        elf_section_bytes(file, section);
    const char *tables[] = {".symtab", ".dynsym"};
    bool is_named = false;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct symbol_table *table = symbol_table_create(file, tables[i]);
        struct code_symbol symbol;
        for (uint64_t address = function - 64; address < function + 64; address += 16)
            is_named |= symbol_table_find(table, address, &symbol) && strlen(symbol.name);
        symbol_table_destroy(table);
    }
    return is_named;
}

Test(elf_file, damage_costs_no_more_than_the_file)
{
    build_library("lib", 1, "-gz -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=4096");
    uint64_t function = address_of("lib", "exported");
    size_t size;
    const char *intact = read_file(scratch_path("lib"), &size);
    uint64_t seed = 11;
    size_t named = 0;
    size_t rounds = 3000;
    for (size_t round = 0; round < rounds; round++) {
        struct text copy = {.items = allocate(size, 1), .count = size};
        memcpy(copy.items, intact, size);
        for (size_t i = 0; i < 8; i++) {
            uint64_t value = next_random(&seed);
            encode_at((struct encoder){&copy, false}, next_random(&seed) % (size - 8),
                      value % 4 ? value >> value % 64 : UINT64_MAX, 1U << next_random(&seed) % 4);
        }
        struct bytes bytes = {(uint8_t *)copy.items, round % 8 ? size : next_random(&seed) % size};
        const char *problem;
        struct elf_file *file =
            elf_file_mapped_at((struct file_contents){.bytes = bytes}, 0, "", &problem);
        named += file && read_everything(file, function);
        elf_file_close(file);
    }
    cr_expect(named > rounds / 2 && named < rounds, "%zu", named);
}
