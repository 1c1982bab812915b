/*
 * The addresses that a search has been at. Its next address is seldom far from its last, so they
 * are kept as bitmaps of pages. All zeroes is empty.
 */
#pragma once

#include "base/array.h"
#include "base/table.h"

#include <stdbool.h>

enum {
    VISITS_PAGE = 512, /* bytes */
};

struct visited_page {
    uint64_t mark;
    size_t next; /* the same page with another mark, counting from 1 */
    uint64_t bits[VISITS_PAGE / 64];
};

struct visits {
    struct table firsts; /* by page number */
    ARRAY(struct visited_page) pages;
    uint64_t last_number;
    size_t last_first; /* what `firsts` has for it, or 0 */
};

/* False if the address has been visited with this mark, or with `most` others. */
bool visits_add(struct visits *visits, uint64_t address, uint64_t mark, unsigned most);
bool visits_hold(const struct visits *visits, uint64_t address);
void visits_free(struct visits *visits);
