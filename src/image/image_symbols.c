/* Names an address from all the symbol tables that a build has. */
#include "base/text.h"
#include "elf/go_functions.h"
#include "elf/symbol_table.h"
#include "image/image_private.h"

#include "base/numbers.h"

static struct symbol_table *create_table(struct image *image, enum symbol_source source)
{
    switch (source) {
    case SYMBOLS_OF_BINARY:
        return symbol_table_create(image->binary.file, ".symtab");
    case SYMBOLS_OF_DEBUG_FILE:
        return symbol_table_create(image_find_symbol_file(image), ".symtab");
    case SYMBOLS_OF_MINI_DEBUG_INFO:
        return symbol_table_create(image_mini_debug_info(image), ".symtab");
    default:
        return symbol_table_create(image->binary.file, ".dynsym");
    }
}

static const struct symbol_table *table_of(struct image *image, enum symbol_source source)
{
    struct lazy_symbols *symbols = &image->symbols[source];
    if (once_begin(&symbols->once)) {
        symbols->table = create_table(image, source);
        once_end(&symbols->once);
    }
    return symbols->table;
}

static const struct go_table *go_functions_of(struct image *image)
{
    if (once_begin(&image->go.once)) {
        image->go.table = go_table_of(image->binary.file);
        once_end(&image->go.once);
    }
    return &image->go.table;
}

bool image_go_frame_size_at(struct image *image, uint64_t address, uint32_t *size)
{
    return go_frame_size_at(go_functions_of(image), address, size);
}

/*
 * Where the first function with unwind data after `address` starts, by the search table in
 * .eh_frame_hdr. UINT64_MAX if none does, or if the table is not in the form that linkers write.
 */
static uint64_t next_unwind_entry(const struct elf_file *file, uint64_t address)
{
    static const uint8_t usual_form[] = {1, 0x1b, 0x03, 0x3b};
    enum {
        HEADER_SIZE = 12,
        ENTRY_SIZE = 8,
    };
    struct region header = elf_file_section(file, ".eh_frame_hdr");
    if (header.size < HEADER_SIZE || memcmp(header.data, usual_form, sizeof usual_form) != 0)
        return UINT64_MAX;
    size_t count = load_unsigned(header.data + HEADER_SIZE - 4, 4, file->swapped);
    uint64_t next = UINT64_MAX;
    for (size_t low = 0, high = MIN(count, (header.size - HEADER_SIZE) / ENTRY_SIZE); low < high;) {
        size_t middle = (low + high) / 2;
        const uint8_t *entry = header.data + HEADER_SIZE + middle * ENTRY_SIZE;
        uint64_t start =
            header.address + (uint64_t)sign_extend(load_unsigned(entry, 4, file->swapped), 32);
        if (start > address) {
            next = start;
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return next;
}

static bool find_symbol(struct image *image, uint64_t address, struct code_symbol *symbol)
{
    struct code_symbol label = {0};
    unsigned table_count = 0;
    for (enum symbol_source source = 0; source < SYMBOL_SOURCE_COUNT; source++) {
        const struct symbol_table *table = table_of(image, source);
        bool is_first_table = table && !table_count++;
        if (!symbol_table_find(table, address, symbol))
            continue;
        if (symbol->has_size) {
            /* A table that was asked earlier might know the next address. */
            symbol->valid_until = is_first_table ? symbol->valid_until : address + 1;
            return true;
        }
        if (!label.name || symbol->address > label.address)
            label = *symbol;
    }
    if (go_function_at(go_functions_of(image), address, symbol))
        return true;
    if (!label.name)
        return false;
    /* Stripping leaves functions without names, and a label must not run on into them. */
    uint64_t room = next_unwind_entry(image->binary.file, label.address) - label.address;
    label.size = MIN(label.size, room);
    label.valid_until = address + 1;
    *symbol = label;
    return address - label.address < label.size;
}

/* Drops a version ("free@@GLIBC_2.2.5"), and spells mold's "free$plt" as everyone else does. */
static const char *tidy_name(struct image *image, const char *name)
{
    const char *version = strchr(name, '@');
    bool is_stub = ends_with(name, "$plt") || ends_with(name, "$pltgot");
    /* In a Go package path, "@" starts the version of a module and belongs to the name. */
    bool has_version = version && version != name && strcmp(version, "@plt") != 0 &&
                       !memchr(name, '/', (size_t)(version - name));
    if (!has_version && !is_stub)
        return name;

    struct text tidied = {0};
    text_append(&tidied, name, (size_t)((has_version ? version : strrchr(name, '$')) - name));
    if (is_stub)
        text_append_string(&tidied, "@plt");
    pthread_mutex_lock(&image->lock);
    name = interner_keep(&image->tidied_names, tidied.items, tidied.count);
    pthread_mutex_unlock(&image->lock);
    array_free(&tidied);
    return name;
}

bool image_symbol_at(struct image *image, uint64_t address, struct code_symbol *symbol)
{
    if (!image_binary(image) || !find_symbol(image, address, symbol))
        return false;
    symbol->name = tidy_name(image, symbol->name);
    return true;
}
