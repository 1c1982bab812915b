#include "symbols/kernel_kallsyms.h"

#include "base/lines.h"
#include "base/numbers.h"
#include "base/text.h"
#include "elf/alias.h"

enum {
    /* The list gives no sizes. A last symbol is taken to cover this much. */
    LAST_SYMBOL_SIZE = 4096,
    NEARBY = 4096,      /* bytes of text */
    LONGEST_NAME = 512, /* the kernel's KSYM_NAME_LEN */
};

struct kallsyms {
    struct file_contents contents;
    /* Whole lines, in order of address. */
    struct bytes kernel, modules;
    struct bytes module_lines; /* unsorted, until a module is asked about */
    struct text kernel_copy, modules_copy;
    size_t last_found; /* only a hint */
};

struct entry {
    uint64_t address;
    uint8_t type; /* 0 if the line is no entry */
    struct bytes name, module;
};

static struct entry parse_entry(struct bytes line)
{
    struct entry entry;
    bool has_address = take_hexadecimal(&line, &entry.address);
    struct bytes type = take_word(&line);
    entry.name = take_word(&line);
    entry.module = take_word(&line);
    entry.type = has_address && type.size == 1 && entry.name.size ? type.data[0] : 0;
    return entry;
}

static struct entry take_entry(struct bytes *text)
{
    return parse_entry(take_line(text));
}

/* Where the line that holds the byte at `offset` starts. */
static size_t line_start(struct bytes text, size_t offset)
{
    const uint8_t *end_of_previous = offset ? memrchr(text.data, '\n', offset) : NULL;
    return end_of_previous ? (size_t)(end_of_previous - text.data) + 1 : 0;
}

static struct entry entry_at(struct bytes text, size_t offset)
{
    bytes_skip(&text, offset);
    return take_entry(&text);
}

static bool is_of_a_module(struct bytes line, uint64_t unused)
{
    (void)unused;
    return parse_entry(line).module.size > 0;
}

static bool lies_past(struct bytes line, uint64_t address)
{
    uint64_t start;
    return take_hexadecimal(&line, &start) && start > address;
}

/* The offset of the first line that passes the test, as all later ones do. */
static size_t partition(struct bytes text, bool (*test)(struct bytes line, uint64_t address),
                        uint64_t address)
{
    size_t low = 0;
    for (size_t high = text.size; low < high;) {
        size_t middle = line_start(text, low + (high - low) / 2);
        struct bytes rest = {text.data + middle, text.size - middle};
        if (test(take_line(&rest), address))
            high = middle;
        else
            low = text.size - rest.size;
    }
    return low;
}

/* The offset of the first line past `address`. It is often a little after the last one found. */
static size_t find_line_past(struct bytes text, uint64_t address, size_t last_found)
{
    if (last_found >= text.size || text.size - last_found <= NEARBY)
        return partition(text, lies_past, address);
    size_t start = line_start(text, last_found);
    struct bytes nearby = {text.data + start, line_start(text, last_found + NEARBY) - start};
    size_t offset = partition(nearby, lies_past, address);
    return offset && offset < nearby.size ? start + offset : partition(text, lies_past, address);
}

struct placed_line {
    uint64_t address;
    struct bytes line;
};

static int compare_lines(const void *left, const void *right)
{
    const struct placed_line *a = left;
    const struct placed_line *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address)
                                    : COMPARE(a->line.data, b->line.data);
}

/* Copies the entries of modules, or the others, into `copy` in order. */
static struct bytes sort_lines(struct bytes text, bool of_modules, struct text *copy)
{
    ARRAY(struct placed_line) lines = {0};
    bool is_sorted = true;
    while (text.size) {
        struct bytes line = take_line(&text);
        struct entry entry = parse_entry(line);
        if (!entry.type || (entry.module.size > 0) != of_modules)
            continue;
        is_sorted &= !lines.count || array_last(&lines)->address <= entry.address;
        array_push(&lines, (struct placed_line){entry.address, line});
    }
    if (!is_sorted)
        array_sort(&lines, compare_lines);
    ARRAY_FOREACH(placed, &lines) {
        text_append(copy, placed->line.data, placed->line.size);
        text_append(copy, "\n", 1);
    }
    array_free(&lines);
    return (struct bytes){(const uint8_t *)text_string(copy), copy->count};
}

struct kallsyms *kallsyms_create(struct file_contents contents, bool as_written)
{
    struct kallsyms *list = allocate(1, sizeof *list);
    list->contents = contents;
    struct bytes text = without_byte_order_mark(contents.bytes);
    list->module_lines = text;
    if (as_written) {
        list->kernel = (struct bytes){text.data, partition(text, is_of_a_module, 0)};
        bytes_skip(&list->module_lines, list->kernel.size);
    } else {
        list->kernel = sort_lines(text, false, &list->kernel_copy);
    }
    return list;
}

void kallsyms_destroy(struct kallsyms *list)
{
    if (!list)
        return;
    array_free(&list->kernel_copy);
    array_free(&list->modules_copy);
    file_contents_free(&list->contents);
    free(list);
}

bool kallsyms_has_addresses(const struct kallsyms *list)
{
    return partition(list->kernel, lies_past, 0) < list->kernel.size;
}

uint64_t kallsyms_address_of(const struct kallsyms *list, const char *name)
{
    struct bytes text = list->kernel;
    size_t length = strlen(name);
    for (size_t offset = 0; length && offset < text.size;) {
        const uint8_t *match = memmem(text.data + offset, text.size - offset, name, length);
        if (!match)
            break;
        offset = (size_t)(match - text.data) + length;
        struct entry entry = entry_at(text, line_start(text, offset - 1));
        if (bytes_equal_string(entry.name, name))
            return entry.address;
    }
    return 0;
}

static struct bytes sorted_modules(struct kallsyms *list)
{
    if (!list->modules.data)
        list->modules = sort_lines(list->module_lines, true, &list->modules_copy);
    return list->modules;
}

static bool is_code(const struct entry *entry)
{
    return (entry->type | 0x20) == 't' || (entry->type | 0x20) == 'w';
}

uint64_t kallsyms_module_start(struct kallsyms *list, const char *module)
{
    struct bytes text = sorted_modules(list);
    const uint8_t *first = memmem(text.data, text.size, module, strlen(module));
    bytes_skip(&text, first ? line_start(text, (size_t)(first - text.data)) : text.size);
    while (text.size) {
        struct entry entry = take_entry(&text);
        if (is_code(&entry) && bytes_equal_string(entry.module, module))
            return entry.address;
    }
    return 0;
}

/* The linker script's names for where a kind of code ends: no function starts there. */
static bool marks_an_end(const char *name)
{
    return strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0 ||
           (starts_with(name, "__") && (ends_with(name, "text_end") || ends_with(name, "_etext")));
}

static bool marks_a_start(const char *name)
{
    return name[0] == '_' && (ends_with(name, "text_start") || ends_with(name, "_text") ||
                              ends_with(name, "_stext") || ends_with(name, "_sinittext"));
}

struct named_entry {
    struct entry entry;
    char name[LONGEST_NAME + 1];
};

static struct named_entry with_name(struct entry entry)
{
    struct named_entry named = {.entry = entry};
    memcpy(named.name, entry.name.data, MIN(entry.name.size, (size_t)LONGEST_NAME));
    return named;
}

static struct alias alias_of(const struct named_entry *named)
{
    return (struct alias){
        .name = named->name,
        .is_typed = !marks_a_start(named->name),
        .is_exported = named->entry.type != 't',
        .is_weak = (named->entry.type | 0x20) == 'w',
    };
}

/* The best name among the symbols at the last address before `end`; its type is 0 if none is. */
static struct entry last_function(struct bytes text, size_t end)
{
    struct named_entry best = {0};
    bool has_address = false;
    for (uint64_t address = 0; end;) {
        end = line_start(text, end - 1);
        struct entry entry = entry_at(text, end);
        /* Arm's mapping symbols and local labels turn up among a module's. */
        if (!entry.type || entry.name.data[0] == '$' || entry.name.data[0] == '.')
            continue;
        if (has_address && entry.address != address)
            break;
        address = entry.address;
        has_address = true;
        struct named_entry named = with_name(entry);
        struct alias alias = alias_of(&named);
        struct alias other = alias_of(&best);
        if (is_code(&entry) && !marks_an_end(named.name) &&
            (!best.entry.type || alias_is_better(&alias, &other)))
            best = named;
    }
    return best.entry;
}

bool kallsyms_find(struct kallsyms *list, const char *module, uint64_t address,
                   struct kallsyms_function *function)
{
    struct bytes text = module ? sorted_modules(list) : list->kernel;
    size_t end = list->last_found = find_line_past(text, address, list->last_found);
    struct entry entry = last_function(text, end);
    uint64_t next = end < text.size ? entry_at(text, end).address
                                    : add_saturating(entry.address, LAST_SYMBOL_SIZE);
    if (!entry.type || address >= next || (module && !bytes_equal_string(entry.module, module)))
        return false;
    *function = (struct kallsyms_function){entry.name, entry.address, next};
    return true;
}
