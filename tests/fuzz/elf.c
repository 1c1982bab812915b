/*
 * Any bytes as an ELF file. Each reader gets them directly, and then through an image, which adds
 * MiniDebugInfo and the names of stubs. DWARF is unpacked, but not parsed.
 */
#include "fuzz.h"

#include "base/numbers.h"
#include "base/text.h"
#include "elf/elf_symbol.h"
#include "elf/go_functions.h"
#include "elf/symbol_table.h"
#include "unwind/plt.h"

enum {
    MOST_ADDRESSES = 256,
    STUB_SIZE = 16,
};

struct addresses {
    uint64_t items[MOST_ADDRESSES];
    size_t count;
};

static void add_edges(struct addresses *addresses, uint64_t start, uint64_t size)
{
    const uint64_t edges[] = {start, start + STUB_SIZE, start + size - 1, start + size};
    for (size_t i = 0; i < COUNT_OF(edges) && addresses->count < MOST_ADDRESSES; i++)
        addresses->items[addresses->count++] = edges[i];
}

static void check_bytes(const struct elf_file *file, struct bytes bytes)
{
    fuzz_require(lies_within(file->contents.bytes, bytes.data, bytes.size));
}

/* Collects the addresses at which an answer may change. */
static void read_headers(const struct elf_file *file, struct addresses *addresses)
{
    check_bytes(file, file->whole_build_id);
    check_bytes(file, file->dynamic);
    elf_file_has_code(file);
    ARRAY_FOREACH(segment, &file->segments) {
        check_bytes(file, segment->stored);
        if (segment->executable)
            add_edges(addresses, segment->address, segment->memory_size);
    }
    ARRAY_FOREACH(section, &file->sections) {
        check_bytes(file, section->stored);
        fuzz_require(!section->stored.size || elf_file_find_section(file, section->name));
        elf_section_bytes(file, section);
        if (section->flags & SHF_EXECINSTR)
            add_edges(addresses, section->address, section->size);
        struct elf_symbols symbols = elf_symbols_in(file, section);
        for (uint32_t i = 0; i < MIN(symbols.count, MOST_ADDRESSES); i++) {
            struct elf_symbol symbol = elf_symbol_get(&symbols, i);
            if (symbol.section != SHN_UNDEF)
                add_edges(addresses, symbol.value, symbol.size);
        }
    }
}

static void check_symbol(const struct code_symbol *symbol, uint64_t address)
{
    fuzz_require(address >= symbol->address && address - symbol->address < symbol->size);
    fuzz_require(symbol->valid_until > address);
    fuzz_require(symbol->valid_until - symbol->address <= symbol->size);
    fuzz_require(strlen(symbol->name) > 0);
}

static void read_symbols(const struct elf_file *file, const char *name,
                         const struct addresses *addresses)
{
    struct symbol_table *table = symbol_table_create(file, name);
    for (size_t i = 0; i < addresses->count; i++) {
        struct code_symbol symbol;
        struct code_symbol last;
        if (!symbol_table_find(table, addresses->items[i], &symbol))
            continue;
        check_symbol(&symbol, addresses->items[i]);
        fuzz_require(symbol_table_find(table, symbol.valid_until - 1, &last));
        fuzz_require(last.address == symbol.address && strcmp(last.name, symbol.name) == 0);
    }
    symbol_table_destroy(table);
}

static void read_file_itself(const struct elf_file *file, struct addresses *addresses)
{
    struct go_table go = go_table_of(file);
    if (go.count)
        add_edges(addresses, go.text, go.count * STUB_SIZE);
    read_headers(file, addresses);
    read_symbols(file, ".symtab", addresses);
    read_symbols(file, ".dynsym", addresses);
    for (size_t i = 0; i < addresses->count; i++) {
        uint64_t address = addresses->items[i];
        check_bytes(file, elf_file_bytes_at(file, address));
        elf_file_code_section_at(file, address);
        struct code_symbol symbol;
        if (go_function_at(&go, address, &symbol))
            check_symbol(&symbol, address);
        uint32_t size;
        if (go_frame_size_at(&go, address, &size))
            fuzz_require(size <= INT32_MAX);
    }
}

static void ask_image(struct image *image, const struct addresses *addresses)
{
    image_section(image, ".debug_frame");
    struct plt *plt = plt_create(image);
    for (size_t i = 0; i < addresses->count; i++) {
        uint64_t address = addresses->items[i];
        struct code_symbol symbol;
        if (image_symbol_at(image, address, &symbol))
            check_symbol(&symbol, address);
        uint64_t start;
        const char *target = plt_target_at(plt, address, &start);
        if (target)
            plt_find_export(plt, target, &start);
    }
    plt_destroy(plt);
}

static void read_as_image(const uint8_t *data, size_t size, const struct addresses *addresses)
{
    static const struct search_options search = {.symfs = "/proc/self/fd",
                                                 .buildid_dir = "/dev/null"};
    int file = file_of_input(data, size);
    char *path = format_string("/%d", file);
    struct image_store *store = image_store_create(&search);
    ask_image(image_store_get(store, &(struct image_identity){.path = path}), addresses);
    image_store_destroy(store);
    free(path);
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *problem = NULL;
    /* A mapping of the last byte finds the last member of an archive. */
    struct elf_file *file = elf_file_mapped_at(copy_of_input(data, size), size - 1, "", &problem);
    fuzz_require(file || problem);
    if (!file)
        return 0;
    struct addresses addresses = {0};
    read_file_itself(file, &addresses);
    elf_file_close(file);
    read_as_image(data, size, &addresses);
    return 0;
}
