#include "elf/implied_sections.h"

#include "base/cursor.h"

#include <elf.h>

enum {
    POINTER_RELATIVE_32 = 0x1b, /* DW_EH_PE_pcrel | DW_EH_PE_sdata4, as every linker writes */
};

/* `size` is cut to what the segment holds. Returns the section's index, or 0. */
static uint32_t add_section(struct elf_file *file, const char *name, uint32_t type,
                            uint64_t address, uint64_t size)
{
    struct bytes stored = elf_file_bytes_at(file, address);
    stored.size = MIN(stored.size, size);
    if (!address || !stored.size)
        return 0;
    array_push(&file->sections, (struct elf_section){
                                    .name = name,
                                    .type = type,
                                    .flags = SHF_ALLOC,
                                    .address = address,
                                    .size = stored.size,
                                    .stored = stored,
                                });
    return (uint32_t)file->sections.count - 1;
}

static struct cursor cursor_at(const struct elf_file *file, uint64_t address)
{
    struct bytes bytes = elf_file_bytes_at(file, address);
    return cursor_over(bytes.data, bytes.size, file->swapped);
}

/* The table's last symbol ends the chain of the highest bucket. */
static uint64_t count_gnu_hashed_symbols(const struct elf_file *file, uint64_t address)
{
    struct cursor table = cursor_at(file, address);
    uint32_t bucket_count = cursor_u32(&table);
    uint32_t first_hashed = cursor_u32(&table);
    uint64_t filter_words = cursor_u32(&table);
    cursor_take(&table, 4 + filter_words * file->word_size);
    uint64_t last = 0;
    for (uint32_t i = 0; i < bucket_count && !table.failed; i++) {
        uint32_t bucket = cursor_u32(&table);
        last = MAX(last, bucket);
    }
    if (last < first_hashed)
        return first_hashed;
    cursor_take(&table, 4 * (last - first_hashed));
    while (!(cursor_u32(&table) & 1) && !table.failed)
        last++;
    return table.failed ? 0 : last + 1;
}

static uint64_t count_dynamic_symbols(const struct elf_file *file)
{
    uint64_t gnu_hash = elf_file_dynamic_value(file, DT_GNU_HASH);
    if (gnu_hash)
        return count_gnu_hashed_symbols(file, gnu_hash);
    uint64_t hash = elf_file_dynamic_value(file, DT_HASH);
    struct cursor table = cursor_at(file, hash);
    cursor_u32(&table);
    return hash ? cursor_u32(&table) : 0;
}

static void add_dynamic_symbols(struct elf_file *file)
{
    uint64_t count = count_dynamic_symbols(file);
    size_t symbol_size = file->word_size == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
    uint32_t strings =
        add_section(file, ".dynstr", SHT_STRTAB, elf_file_dynamic_value(file, DT_STRTAB),
                    elf_file_dynamic_value(file, DT_STRSZ));
    if (add_section(file, ".dynsym", SHT_DYNSYM, elf_file_dynamic_value(file, DT_SYMTAB),
                    count * symbol_size))
        array_last(&file->sections)->link = strings;
    add_section(file, ".gnu.version", SHT_GNU_versym, elf_file_dynamic_value(file, DT_VERSYM),
                count * sizeof(Elf32_Versym));
}

/* Nothing gives the size of .eh_frame, so it runs to the end of its segment. */
static void add_eh_frame(struct elf_file *file, struct region header)
{
    add_section(file, ".eh_frame_hdr", SHT_PROGBITS, header.address, header.size);
    if (header.size < 8 || header.data[1] != POINTER_RELATIVE_32)
        return;
    int64_t distance = sign_extend(load_unsigned(header.data + 4, 4, file->swapped), 32);
    add_section(file, ".eh_frame", SHT_PROGBITS, header.address + 4 + (uint64_t)distance,
                UINT64_MAX);
}

void imply_sections(struct elf_file *file, const struct table_segments *tables)
{
    array_push(&file->sections, (struct elf_section){.name = ""});
    add_eh_frame(file, tables->eh_frame_header);
    add_section(file, ".ARM.exidx", SHT_ARM_EXIDX, tables->exception_index.address,
                tables->exception_index.size);
    add_dynamic_symbols(file);
}
