#include "base/cursor.h"
#include "base/interner.h"
#include "support/support.h"

#include <criterion/criterion.h>

Test(base, table_agrees_with_a_plain_array_under_random_changes)
{
    enum {
        KEYS = 300
    };
    uintptr_t expected[KEYS] = {0};
    struct table table = {0};
    uint64_t seed = 1;
    for (uintptr_t step = 1; step < 20000; step++) {
        uint64_t key = next_random(&seed) % KEYS;
        struct table_slot *slot = table_find(&table, key);
        cr_assert_eq(slot ? slot->number : 0, expected[key]);
        if (slot && next_random(&seed) % 2) {
            table_remove(&table, slot);
            expected[key] = 0;
        } else {
            table_find_or_add(&table, key)->number = expected[key] = step;
        }
    }
    table_free(&table);
}

Test(base, a_cleared_arena_gives_its_memory_again_zeroed)
{
    struct arena arena = {0};
    char *first = arena_copy_string(&arena, "old");
    memset(arena_allocate(&arena, 5000), 1, 5000);
    arena_clear(&arena);
    cr_assert_eq(arena_allocate(&arena, 4), first);
    cr_assert_eq(first[0], 0);
    for (size_t size = 5000; size < 50000; size *= 2)
        cr_assert_null(memchr(arena_allocate(&arena, size), 1, size));
    arena_free(&arena);
}

Test(base, interner_tells_apart_keys_with_one_hash)
{
    struct interner interner = {0};
    cr_assert_eq(intern_hashed(&interner, "ab", 2, 7), 0);
    cr_assert_eq(intern_hashed(&interner, "ac", 2, 7), 1);
    cr_assert_eq(intern_hashed(&interner, "ab", 2, 7), 0);
    cr_assert_str_eq(interned(&interner, 1), "ac");
    interner_free(&interner);
}

Test(base, cursor_reads_leb128_and_stays_failed)
{
    struct cursor cursor = cursor_over("\xe5\x8e\x26\xc0\xbb\x78\x01", 7, false);
    cr_assert_eq(cursor_uleb(&cursor), 624485);
    cr_assert_eq(cursor_sleb(&cursor), -123456);
    cr_assert_eq(cursor_u16(&cursor), 0);
    cr_assert(cursor.failed);
    cr_assert_eq(cursor_u8(&cursor), 0);
}

Test(base, printable_text_escapes_controls_and_invalid_utf8)
{
    const char name[] = "a\n\x1b[é\xff\xc0\xaf\xc2\x9b€\xe2\x82";
    struct text text = {0};
    text_append_printable(&text, name, sizeof name - 1);
    cr_assert_str_eq(text_string(&text), "a\\x0a\\x1b[é\\xff\\xc0\\xaf\\xc2\\x9b€\\xe2\\x82");
    array_free(&text);
}
