/*
 * PLT entries as GNU ld, gold, lld and mold lay them out. They take 16 bytes, or 8 when they hold
 * only a jump. A lazy entry pushes its relocation's index, or moves it to a register (mold).
 * lld's retpoline entries load their slot into r11, and the lazy ones take 32 bytes.
 */
#include "arch/x86/x86.h"
#include "base/cursor.h"

enum {
    LAZY_RETPOLINE_ENTRY = 32,
    LONG_ENTRY = 16,
    SHORT_ENTRY = 8,
    I386_RELOCATION_SIZE = 8,
};

static bool take_bytes(struct cursor *cursor, const char *bytes)
{
    size_t size = strlen(bytes);
    return cursor->left >= size && memcmp(cursor->next, bytes, size) == 0 &&
           cursor_take(cursor, size);
}

/* Fills in what the entry at `stub->start` tells; returns the length of its instructions. */
static size_t read_entry(const struct arch *arch, struct region plt, uint64_t got,
                         struct stub *stub)
{
    bool wide = arch->word_size == 8;
    struct bytes bytes = region_from(plt, stub->start);
    struct cursor cursor = cursor_over(bytes.data, bytes.size, HOST_IS_BIG_ENDIAN);
    take_bytes(&cursor, wide ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb"); /* endbr */
    if (take_bytes(&cursor, "\x68") || take_bytes(&cursor, wide ? "\x41\xbb" : "\xb9"))
        stub->relocation_index = cursor_u32(&cursor) / (wide ? 1 : I386_RELOCATION_SIZE);
    take_bytes(&cursor, "\xf2"); /* bnd */
    bool is_retpoline = wide && take_bytes(&cursor, "\x4c\x8b\x1d");
    if (is_retpoline || take_bytes(&cursor, "\xff\x25")) {
        uint64_t operand = (uint64_t)cursor_signed(&cursor, 4);
        stub->slot = wide ? stub->start + (bytes.size - cursor.left) + operand : (uint32_t)operand;
    } else if (!wide && take_bytes(&cursor, "\xff\xa3")) { /* jmp *offset(%ebx) */
        stub->slot = (uint32_t)(got + cursor_u32(&cursor));
    }
    if (is_retpoline && take_bytes(&cursor, "\xe8"))
        stub->size = LAZY_RETPOLINE_ENTRY;
    if (stub->slot && take_bytes(&cursor, "\x68"))
        stub->relocation_index = cursor_u32(&cursor) / (wide ? 1 : I386_RELOCATION_SIZE);
    bool found = !cursor.failed && (stub->slot || stub->relocation_index >= 0);
    return found ? bytes.size - cursor.left : 0;
}

static size_t entry_at(const struct arch *arch, struct region plt, uint64_t got, uint64_t start,
                       struct stub *stub)
{
    *stub = (struct stub){.start = start, .size = LONG_ENTRY, .relocation_index = -1};
    return read_entry(arch, plt, got, stub);
}

bool x86_read_stub(const struct arch *arch, struct region plt, uint64_t got, uint64_t address,
                   struct stub *stub)
{
    uint64_t offset = address - plt.address;
    if (offset >= plt.size)
        return false;
    /* A section has entries of one size, and one of short entries has no header. */
    struct stub first;
    struct stub second;
    size_t first_length = entry_at(arch, plt, got, plt.address, &first);
    bool is_short = first_length && first_length <= SHORT_ENTRY &&
                    (plt.size < LONG_ENTRY ||
                     entry_at(arch, plt, got, plt.address + SHORT_ENTRY, &second) != 0);
    uint64_t size = is_short ? SHORT_ENTRY : LONG_ENTRY;
    uint64_t start = address - offset % size;
    if (!entry_at(arch, plt, got, start, stub))
        return entry_at(arch, plt, got, start - size, stub) && stub->size == LAZY_RETPOLINE_ENTRY;
    if (is_short)
        stub->size = size;
    return true;
}
