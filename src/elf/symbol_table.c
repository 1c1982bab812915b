#include "elf/symbol_table.h"

#include "arch/arch.h"
#include "base/numbers.h"
#include "base/text.h"
#include "elf/alias.h"
#include "elf/elf_symbol.h"

enum {
    SYMBOLS_PER_BUCKET = 2,
    VERSION_HIDDEN = 0x8000,
};

/* Entries are named by their index; entry 0 of a symbol table is never a symbol. */
struct bucket {
    uint32_t first;
    /* How far into the code the sized symbols that start here or earlier reach, in buckets. */
    uint32_t reach;
};

struct symbol_table {
    const struct elf_file *file;
    struct elf_symbols symbols;
    struct bytes versions;
    uint64_t mode_bit;
    uint16_t only_section; /* 0: any */
    uint64_t code_start, code_size;
    unsigned bucket_shift;
    struct bucket *buckets;
    uint32_t bucket_count;
    uint32_t *next; /* by entry: the next in its bucket */
    bool has_labels;
};

/* A symbol under consideration; `index` is 0 while there is none. */
struct candidate {
    uint32_t index;
    uint64_t start;
    struct elf_symbol symbol;
};

static bool is_function(const struct elf_symbol *symbol)
{
    return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

static uint64_t start_of(const struct symbol_table *table, const struct elf_symbol *symbol)
{
    return symbol->value & ~table->mode_bit;
}

static void find_code(struct symbol_table *table)
{
    const struct elf_file *file = table->file;
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    ARRAY_FOREACH(segment, &file->segments) {
        if (segment->executable) {
            start = MIN(start, segment->address);
            end = MAX(end, add_saturating(segment->address, segment->memory_size));
        }
    }
    for (size_t i = 1; file->type == ET_REL && i < MIN(file->sections.count, SHN_LORESERVE); i++) {
        if (strcmp(file->sections.items[i].name, ".text") == 0) {
            table->only_section = (uint16_t)i;
            start = 0;
            end = file->sections.items[i].size;
        }
    }
    table->code_start = start;
    table->code_size = end > start ? end - start : 0;
}

/* Objects are indexed too: they name no code, but they end the label before them. */
static bool is_placed(const struct symbol_table *table, const struct elf_symbol *symbol)
{
    if (symbol->section == SHN_UNDEF || (symbol->section == SHN_ABS && !is_function(symbol)) ||
        (table->only_section && symbol->section != table->only_section))
        return false;
    return is_function(symbol) || symbol->type == STT_NOTYPE || symbol->type == STT_OBJECT;
}

static bool is_label(const struct elf_symbol *symbol)
{
    return !symbol->size && symbol->type != STT_OBJECT;
}

static void fill_buckets(struct symbol_table *table)
{
    /* The copy tells the compiler that the stores below change none of it. */
    const struct symbol_table fixed = *table;
    for (uint32_t i = 1; i < fixed.symbols.count; i++) {
        struct elf_symbol symbol = elf_symbol_get(&fixed.symbols, i);
        uint64_t offset = start_of(&fixed, &symbol) - fixed.code_start;
        if (offset >= fixed.code_size || !is_placed(&fixed, &symbol))
            continue;
        struct bucket *bucket = &fixed.buckets[offset >> fixed.bucket_shift];
        uint64_t end = offset + MIN(symbol.size, fixed.code_size - offset);
        bucket->reach = MAX(bucket->reach, (uint32_t)(end >> fixed.bucket_shift));
        fixed.next[i] = bucket->first;
        bucket->first = i;
        table->has_labels |= is_label(&symbol);
    }
    for (uint32_t i = 1; i < fixed.bucket_count; i++)
        fixed.buckets[i].reach = MAX(fixed.buckets[i].reach, fixed.buckets[i - 1].reach);
}

struct symbol_table *symbol_table_create(const struct elf_file *file, const char *section_name)
{
    struct elf_section *section = file ? elf_file_find_section(file, section_name) : NULL;
    struct elf_symbols symbols = elf_symbols_in(file, section);
    if (!symbols.count)
        return NULL;
    struct symbol_table *table = allocate(1, sizeof *table);
    table->file = file;
    table->symbols = symbols;
    const struct arch *arch = arch_of_machine(file->machine);
    table->mode_bit = arch ? arch->mode_bit : 0;
    if (section->type == SHT_DYNSYM)
        table->versions = elf_section_bytes(file, elf_file_find_section(file, ".gnu.version"));
    find_code(table);
    while (table->code_size >> table->bucket_shift > symbols.count / SYMBOLS_PER_BUCKET + 1)
        table->bucket_shift++;
    table->bucket_count = (uint32_t)(table->code_size >> table->bucket_shift) + 1;
    table->buckets = allocate(table->bucket_count, sizeof *table->buckets);
    table->next = reallocate(NULL, symbols.count, sizeof *table->next);
    fill_buckets(table);
    file_contents_evict(&file->contents, section->stored); /* few entries will be read again */
    return table;
}

void symbol_table_destroy(struct symbol_table *table)
{
    if (!table)
        return;
    free(table->buckets);
    free(table->next);
    free(table);
}

static uint32_t bucket_of(const struct symbol_table *table, uint64_t address)
{
    return (uint32_t)((address - table->code_start) >> table->bucket_shift);
}

static struct candidate candidate_at(const struct symbol_table *table, uint32_t index)
{
    struct elf_symbol symbol = elf_symbol_get(&table->symbols, index);
    return (struct candidate){index, start_of(table, &symbol), symbol};
}

static const char *name_of(const struct symbol_table *table, const struct candidate *candidate)
{
    return elf_string_at(table->symbols.names, candidate->symbol.name);
}

/* Arm's mapping symbols ($a, $t, $x, $d), assemblers' local labels, and annobin's range marks. */
static bool is_marker(const struct symbol_table *table, const struct candidate *candidate)
{
    if (candidate->symbol.type != STT_NOTYPE || candidate->symbol.binding != STB_LOCAL)
        return false;
    const char *name = name_of(table, candidate);
    return !name[0] || name[0] == '$' || name[0] == '.';
}

/* Linkers define these at the edges of sections, where any function may follow. */
static bool is_boundary(const char *name)
{
    static const char *const prefixes[] = {"__start_", "__stop_", "__executable_start", "__ehdr_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (starts_with(name, prefixes[i]))
            return true;
    }
    return strcmp(name + strspn(name, "_"), "etext") == 0;
}

static struct alias alias_of(const struct symbol_table *table, const struct candidate *candidate)
{
    const struct elf_symbol *symbol = &candidate->symbol;
    size_t version_offset = sizeof(Elf32_Versym) * candidate->index;
    return (struct alias){
        .name = name_of(table, candidate),
        .is_typed = is_function(symbol),
        .is_indirect = symbol->type == STT_GNU_IFUNC,
        .is_exported = symbol->binding != STB_LOCAL,
        .is_weak = symbol->binding == STB_WEAK,
        .is_obsolete = version_offset + sizeof(Elf32_Versym) <= table->versions.size &&
                       load_unsigned(table->versions.data + version_offset, sizeof(Elf32_Versym),
                                     table->symbols.swapped) &
                           VERSION_HIDDEN,
    };
}

/* The later start wins, then the better name. */
static void keep_better(const struct symbol_table *table, struct candidate *best,
                        const struct candidate *candidate)
{
    if (best->index && best->start == candidate->start) {
        struct alias alias = alias_of(table, candidate);
        struct alias other = alias_of(table, best);
        if (alias_is_better(&alias, &other))
            *best = *candidate;
    } else if (!best->index || candidate->start > best->start) {
        *best = *candidate;
    }
}

/* `next_start` is lowered to the next symbol in the address's own bucket. */
static struct candidate find_sized(const struct symbol_table *table, uint64_t address,
                                   uint64_t *next_start)
{
    struct candidate best = {0};
    uint32_t home = bucket_of(table, address);
    for (uint32_t bucket = home + 1;
         !best.index && bucket-- && table->buckets[bucket].reach >= home;) {
        for (uint32_t i = table->buckets[bucket].first; i; i = table->next[i]) {
            struct candidate candidate = candidate_at(table, i);
            if (candidate.start > address)
                *next_start = MIN(*next_start, candidate.start);
            else if (address - candidate.start < candidate.symbol.size &&
                     candidate.symbol.type != STT_OBJECT && name_of(table, &candidate)[0])
                keep_better(table, &best, &candidate);
        }
    }
    return best;
}

static bool sets_mode(const char *name)
{
    return starts_with(name, "$t") || starts_with(name, "$a");
}

/* The best-named symbol, or Arm mapping symbol, of those that start last up to `address`. */
static struct candidate find_previous(const struct symbol_table *table, uint64_t address,
                                      bool wants_mode)
{
    struct candidate best = {0};
    for (uint32_t bucket = bucket_of(table, address) + 1; !best.index && bucket--;) {
        for (uint32_t i = table->buckets[bucket].first; i; i = table->next[i]) {
            struct candidate candidate = candidate_at(table, i);
            if (candidate.start <= address && (wants_mode ? sets_mode(name_of(table, &candidate))
                                                          : !is_marker(table, &candidate)))
                keep_better(table, &best, &candidate);
        }
    }
    return best;
}

/* Where the first symbol after `address` starts, or else `limit`. */
static uint64_t find_next_start(const struct symbol_table *table, uint64_t address, uint64_t limit)
{
    uint64_t next = UINT64_MAX;
    for (uint32_t bucket = bucket_of(table, address);
         next == UINT64_MAX && bucket < table->bucket_count; bucket++) {
        for (uint32_t i = table->buckets[bucket].first; i; i = table->next[i]) {
            struct candidate candidate = candidate_at(table, i);
            if (candidate.start > address && !is_marker(table, &candidate))
                next = MIN(next, candidate.start);
        }
    }
    return MIN(next, limit);
}

/* Where the code around a label ends; 0 if the label lies outside code. */
static uint64_t end_of_code_at(const struct symbol_table *table, const struct candidate *label)
{
    if (table->only_section)
        return table->code_size;
    if (label->symbol.section >= table->file->sections.count)
        return 0;
    const struct elf_section *section = &table->file->sections.items[label->symbol.section];
    if (!(section->flags & SHF_EXECINSTR) || label->start < section->address)
        return 0;
    return add_saturating(section->address, section->size);
}

static struct candidate find_label(const struct symbol_table *table, uint64_t address,
                                   uint64_t *size)
{
    struct candidate label = find_previous(table, address, false);
    if (!label.index || !is_label(&label.symbol))
        return (struct candidate){0};
    const char *name = name_of(table, &label);
    uint64_t end = end_of_code_at(table, &label);
    uint64_t ignored = 0;
    /* A label within a sized function, or an alias of one, ends where that function does. */
    if (address >= end || !name[0] || is_boundary(name) ||
        find_sized(table, label.start, &ignored).index)
        return (struct candidate){0};
    *size = find_next_start(table, address, end) - label.start;
    return label;
}

/* An Arm label without a type has no Thumb bit; the last mapping symbol tells its mode. */
static bool lies_in_thumb_code(const struct symbol_table *table, uint64_t address)
{
    struct candidate last = find_previous(table, address, true);
    return last.index && starts_with(name_of(table, &last), "$t");
}

bool symbol_table_find(const struct symbol_table *table, uint64_t address,
                       struct code_symbol *symbol)
{
    if (!table || address < table->code_start || address - table->code_start >= table->code_size)
        return false;
    uint64_t rest_of_bucket = ~(address - table->code_start) % (UINT64_C(1) << table->bucket_shift);
    uint64_t next_start =
        MIN(add_saturating(address + 1, rest_of_bucket), table->code_start + table->code_size);
    struct candidate found = find_sized(table, address, &next_start);
    uint64_t size = found.symbol.size;
    if (!found.index && table->has_labels)
        found = find_label(table, address, &size);
    if (!found.index)
        return false;
    *symbol = (struct code_symbol){
        .address = found.start,
        .size = size,
        .name = name_of(table, &found),
        .valid_until = MIN(next_start, add_saturating(found.start, size)),
        .is_thumb = found.start != found.symbol.value,
        .has_size = found.symbol.size != 0,
    };
    if (table->mode_bit && !is_function(&found.symbol))
        symbol->is_thumb |= lies_in_thumb_code(table, found.start);
    return true;
}
