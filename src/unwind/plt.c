#include "unwind/plt.h"

#include "arch/arch.h"
#include "base/cursor.h"
#include "base/table.h"
#include "base/text.h"
#include "elf/elf_symbol.h"

#define CHOSEN_BY_LOADER UINT32_MAX

struct relocation {
    uint64_t slot;
    uint64_t addend;
    uint32_t symbol;
    const struct elf_section *section;
};

struct plt {
    struct image *image;
    const struct elf_file *file; /* NULL if no stub of it can be named */
    const struct arch *arch;
    ARRAY(struct region) sections; /* that hold stubs */
    uint64_t got;

    ARRAY(struct relocation) relocations; /* the PLT's own come first, in their order */
    struct table by_slot;                 /* one more than the index */
    size_t own_count;
    bool has_read_own, has_read_others;

    struct elf_symbols dynamic_symbols;
    struct table exports; /* by the hash of a name: its index, or CHOSEN_BY_LOADER */
};

/* .plt, .plt.sec, .plt.got, .plt.bnd and .iplt. */
static bool holds_stubs(const struct elf_section *section)
{
    return section->flags & SHF_EXECINSTR &&
           (starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0);
}

struct plt *plt_create(struct image *image)
{
    struct plt *plt = allocate(1, sizeof *plt);
    plt->image = image;
    plt->file = image_binary(image);
    plt->arch = plt->file ? arch_of_machine(plt->file->machine) : NULL;
    if (!plt->arch)
        return plt;
    ARRAY_FOREACH(section, &plt->file->sections) {
        if (holds_stubs(section))
            array_push(&plt->sections, (struct region){section->stored.data, section->stored.size,
                                                       section->address});
    }
    plt->got = elf_file_section(plt->file, ".got.plt").address;
    if (!plt->got)
        plt->got = elf_file_dynamic_value(plt->file, DT_PLTGOT);
    if (!plt->got)
        plt->got = elf_file_section(plt->file, ".got").address;
    return plt;
}

void plt_destroy(struct plt *plt)
{
    if (!plt)
        return;
    array_free(&plt->sections);
    array_free(&plt->relocations);
    table_free(&plt->by_slot);
    table_free(&plt->exports);
    free(plt);
}

static void read_relocations(struct plt *plt, const struct elf_section *section)
{
    const struct elf_file *file = plt->file;
    size_t word = file->word_size;
    bool has_addends = section->type == SHT_RELA;
    size_t entry_size = (has_addends ? 3 : 2) * word;
    struct cursor entries = cursor_over(section->stored.data, section->stored.size, file->swapped);
    /* Large libraries start their table with hundreds of thousands of plain pointers. */
    if (section->address == elf_file_dynamic_value(file, has_addends ? DT_RELA : DT_REL))
        cursor_take(&entries, entry_size * elf_file_dynamic_value(file, has_addends ? DT_RELACOUNT
                                                                                    : DT_RELCOUNT));
    /* Those of a large C++ library are mostly for its vtables, through which no stub jumps. */
    struct region vtables = elf_file_section(file, ".data.rel.ro");
    while (entries.left >= entry_size) {
        struct relocation relocation = {.slot = cursor_unsigned(&entries, word),
                                        .section = section};
        uint64_t info = cursor_unsigned(&entries, word);
        relocation.symbol = (uint32_t)(word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
        relocation.addend = has_addends ? cursor_unsigned(&entries, word) : 0;
        if (region_from(vtables, relocation.slot).size)
            continue;
        array_push(&plt->relocations, relocation);
        table_find_or_add(&plt->by_slot, relocation.slot)->number = plt->relocations.count;
    }
}

static void read_sections(struct plt *plt, bool own)
{
    ARRAY_FOREACH(section, &plt->file->sections) {
        if ((section->type == SHT_RELA || section->type == SHT_REL) && section->flags & SHF_ALLOC &&
            ends_with(section->name, ".plt") == own)
            read_relocations(plt, section);
    }
}

static const struct relocation *relocation_for(struct plt *plt, const struct stub *stub)
{
    if (!plt->has_read_own) {
        read_sections(plt, true);
        plt->own_count = plt->relocations.count;
        plt->has_read_own = true;
    }
    if (!stub->slot)
        return (uint64_t)stub->relocation_index < plt->own_count
                   ? &plt->relocations.items[stub->relocation_index]
                   : NULL;
    /* A function whose address is also taken shares its slot with those uses. */
    if (!plt->has_read_others && !table_find(&plt->by_slot, stub->slot)) {
        read_sections(plt, false);
        plt->has_read_others = true;
    }
    const struct table_slot *slot = table_find(&plt->by_slot, stub->slot);
    return slot ? &plt->relocations.items[slot->number - 1] : NULL;
}

static const char *imported_name(const struct elf_file *file, const struct relocation *relocation)
{
    uint32_t link = relocation->section->link;
    struct elf_symbols symbols =
        elf_symbols_in(file, link < file->sections.count ? &file->sections.items[link] : NULL);
    if (relocation->symbol >= symbols.count)
        return NULL;
    const char *name =
        elf_string_at(symbols.names, elf_symbol_get(&symbols, relocation->symbol).name);
    return name[0] ? name : NULL;
}

static const char *function_starting_at(const struct plt *plt, uint64_t address)
{
    struct code_symbol symbol;
    address &= ~(uint64_t)plt->arch->mode_bit;
    return image_symbol_at(plt->image, address, &symbol) && symbol.address == address &&
                   !ends_with(symbol.name, "@plt")
               ? symbol.name
               : NULL;
}

/*
 * An ifunc's relocation holds the address of its resolver, which bears the function's name;
 * unless lld has moved that name to the stub itself.
 */
static const char *ifunc_name(const struct plt *plt, const struct stub *stub,
                              const struct relocation *relocation)
{
    uint64_t resolver = relocation->addend;
    if (relocation->section->type == SHT_REL) {
        struct bytes slot = elf_file_bytes_at(plt->file, relocation->slot);
        struct cursor cursor = cursor_over(slot.data, slot.size, plt->file->swapped);
        resolver = cursor_unsigned(&cursor, plt->file->word_size);
    }
    const char *name = function_starting_at(plt, stub->start);
    return name ? name : function_starting_at(plt, resolver);
}

const char *plt_target_at(struct plt *plt, uint64_t address, uint64_t *start)
{
    ARRAY_FOREACH(section, &plt->sections) {
        struct stub stub;
        if (!region_from(*section, address).size ||
            !plt->arch->read_stub(*section, plt->got, address, &stub))
            continue;
        const struct relocation *relocation = relocation_for(plt, &stub);
        if (!relocation)
            return NULL;
        *start = stub.start;
        return relocation->symbol ? imported_name(plt->file, relocation)
                                  : ifunc_name(plt, &stub, relocation);
    }
    return NULL;
}

static void read_exports(struct plt *plt)
{
    plt->dynamic_symbols = elf_symbols_in(plt->file, elf_file_find_section(plt->file, ".dynsym"));
    for (uint32_t i = 1; i < plt->dynamic_symbols.count; i++) {
        struct elf_symbol symbol = elf_symbol_get(&plt->dynamic_symbols, i);
        if (symbol.section == SHN_UNDEF)
            continue;
        const char *name = elf_string_at(plt->dynamic_symbols.names, symbol.name);
        struct table_slot *slot = table_find_or_add(&plt->exports, hash_bytes(name, strlen(name)));
        slot->number = slot->number || symbol.type == STT_GNU_IFUNC ? CHOSEN_BY_LOADER : i;
    }
}

bool plt_find_export(struct plt *plt, const char *name, uint64_t *address)
{
    if (plt->file && !plt->dynamic_symbols.count)
        read_exports(plt);
    const struct table_slot *slot = table_find(&plt->exports, hash_bytes(name, strlen(name)));
    if (slot)
        *address = slot->number == CHOSEN_BY_LOADER
                       ? 0
                       : elf_symbol_get(&plt->dynamic_symbols, slot->number).value;
    return slot;
}
