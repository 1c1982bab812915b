#include "base/parallel.h"
#include "base/shared_table.h"

#include <criterion/criterion.h>

enum {
    ITEMS = 20000,
};

struct filling {
    struct shared_table table;
    char items[ITEMS];
    atomic_size_t added, lost;
};

/* Three items share each hash. */
static bool holds(struct filling *filling, size_t item)
{
    struct shared_search search = shared_table_search(&filling->table, item / 3);
    for (const char *found; (found = shared_search_next(&search));)
        if (found == &filling->items[item])
            return true;
    return false;
}

static void add_or_search(void *context, size_t job)
{
    struct filling *filling = context;
    for (size_t item = 0; item < ITEMS; item++) {
        size_t added = filling->added;
        if (job == 0) {
            shared_table_add(&filling->table, item / 3, &filling->items[item]);
            filling->added++;
        } else if (added && !holds(filling, item % added)) {
            filling->lost++;
        }
    }
}

Test(shared_table, searches_find_all_that_was_added_while_it_grows)
{
    static struct filling filling;
    shared_table_init(&filling.table);
    cr_assert(!holds(&filling, 0));
    parallel_for(3, 3, add_or_search, &filling);
    cr_assert_eq(filling.lost, 0);
    for (size_t item = 0; item < ITEMS; item++)
        cr_assert(holds(&filling, item));
    struct shared_search absent = shared_table_search(&filling.table, ITEMS);
    cr_assert_null(shared_search_next(&absent));
    shared_table_free(&filling.table);
}
