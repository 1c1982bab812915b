#include "analysis/visits.h"

static uint64_t *word_for(struct visited_page *page, uint64_t address)
{
    return &page->bits[address % VISITS_PAGE / 64];
}

static uint64_t bit_for(uint64_t address)
{
    return UINT64_C(1) << address % 64;
}

static size_t first_page(const struct visits *visits, uint64_t address)
{
    const struct table_slot *slot = table_find(&visits->firsts, address / VISITS_PAGE);
    return slot ? slot->number : 0;
}

bool visits_add(struct visits *visits, uint64_t address, uint64_t mark, unsigned most)
{
    if (visits->last_number != address / VISITS_PAGE) {
        visits->last_number = address / VISITS_PAGE;
        visits->last_first = first_page(visits, address);
    }
    struct visited_page *own = NULL;
    for (size_t index = visits->last_first; index;) {
        struct visited_page *page = &visits->pages.items[index - 1];
        if (*word_for(page, address) & bit_for(address) && (page->mark == mark || !--most))
            return false;
        own = page->mark == mark ? page : own;
        index = page->next;
    }
    if (!own) {
        array_push(&visits->pages, (struct visited_page){.mark = mark, .next = visits->last_first});
        own = array_last(&visits->pages);
        visits->last_first = visits->pages.count;
        table_find_or_add(&visits->firsts, visits->last_number)->number = visits->last_first;
    }
    *word_for(own, address) |= bit_for(address);
    return true;
}

bool visits_hold(const struct visits *visits, uint64_t address)
{
    for (size_t index = first_page(visits, address); index;) {
        struct visited_page *page = &visits->pages.items[index - 1];
        if (*word_for(page, address) & bit_for(address))
            return true;
        index = page->next;
    }
    return false;
}

void visits_free(struct visits *visits)
{
    table_free(&visits->firsts);
    array_free(&visits->pages);
}
