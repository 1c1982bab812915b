/* The entries of a .symtab or .dynsym, read in place whatever the file's class and byte order. */
#pragma once

#include "elf/elf_file.h"

#include <elf.h>

struct elf_symbols {
    const uint8_t *entries;
    uint32_t count;
    bool is_64_bit, swapped;
    struct bytes names; /* for elf_string_at() */
};

struct elf_symbol {
    uint64_t value, size;
    uint32_t name; /* offset in the names */
    uint16_t section;
    uint8_t type, binding, visibility;
};

/* Empty if `section` is NULL or no symbol table. */
static inline struct elf_symbols elf_symbols_in(const struct elf_file *file,
                                                struct elf_section *section)
{
    if (!section || (section->type != SHT_SYMTAB && section->type != SHT_DYNSYM) ||
        section->link >= file->sections.count)
        return (struct elf_symbols){0};
    struct bytes entries = elf_section_bytes(file, section);
    size_t count = entries.size / (file->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
    return (struct elf_symbols){
        .entries = entries.data,
        .count = count < UINT32_MAX ? (uint32_t)count : 0,
        .is_64_bit = file->word_size == 8,
        .swapped = file->swapped,
        .names = elf_string_table(elf_section_bytes(file, &file->sections.items[section->link])),
    };
}

#define ELF_SYMBOL_FIELD(Symbol, field)                                                            \
    load_unsigned(symbols->entries + index * sizeof(Symbol) + offsetof(Symbol, field),             \
                  sizeof((Symbol){0}.field), symbols->swapped)

#define ELF_SYMBOL_AS(Symbol)                                                                      \
    (struct elf_symbol)                                                                            \
    {                                                                                              \
        .value = ELF_SYMBOL_FIELD(Symbol, st_value), .size = ELF_SYMBOL_FIELD(Symbol, st_size),    \
        .name = (uint32_t)ELF_SYMBOL_FIELD(Symbol, st_name),                                       \
        .section = (uint16_t)ELF_SYMBOL_FIELD(Symbol, st_shndx),                                   \
        .type = ELF32_ST_TYPE(ELF_SYMBOL_FIELD(Symbol, st_info)),                                  \
        .binding = ELF32_ST_BIND(ELF_SYMBOL_FIELD(Symbol, st_info)),                               \
        .visibility = ELF32_ST_VISIBILITY(ELF_SYMBOL_FIELD(Symbol, st_other)),                     \
    }

/* `index` is below the count. Inline, because indexing reads every entry. */
static inline __attribute__((always_inline)) struct elf_symbol
elf_symbol_get(const struct elf_symbols *symbols, size_t index)
{
    return symbols->is_64_bit ? ELF_SYMBOL_AS(Elf64_Sym) : ELF_SYMBOL_AS(Elf32_Sym);
}
