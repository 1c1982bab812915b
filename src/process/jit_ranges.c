#include "process/jit_ranges.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/table.h"

enum {
    SMALLEST_SHIFT = 7,
    SHIFT_STEP = 4,
    LARGEST_SHIFT = 63,
};

/* The lists that hold a range. */
struct filing {
    unsigned shift; /* blocks have 1 << shift bytes */
    size_t first, second;
};

static size_t list_of(const struct jit_ranges *index, unsigned shift, uint64_t address)
{
    return table_spread((address >> shift << shift) | shift) & index->list_mask;
}

static struct filing filing_of(const struct jit_ranges *index, struct jit_range range)
{
    unsigned shift = SMALLEST_SHIFT;
    while (shift < LARGEST_SHIFT && range.size > UINT64_C(1) << shift)
        shift += SHIFT_STEP;
    uint64_t last = add_saturating(range.start, range.size ? range.size - 1 : 0);
    return (struct filing){shift, list_of(index, shift, range.start), list_of(index, shift, last)};
}

struct jit_ranges jit_ranges_index(const struct jit_range *ranges, uint32_t count)
{
    struct jit_ranges index = {.ranges = ranges};
    while (index.list_mask < count / 2)
        index.list_mask = 2 * index.list_mask + 1;
    size_t list_count = index.list_mask + 1;
    uint32_t *bounds = allocate(list_count + 1, sizeof *bounds);
    for (uint32_t i = 0; i < count; i++) {
        struct filing filing = filing_of(&index, ranges[i]);
        index.block_sizes |= UINT64_C(1) << filing.shift;
        bounds[filing.first]++;
        bounds[filing.second] += filing.second != filing.first;
    }
    for (size_t list = 1; list <= list_count; list++)
        bounds[list] += bounds[list - 1];
    /* Each list is filled from its end, which leaves its bound at its start. */
    index.members = allocate(bounds[list_count], sizeof *index.members);
    for (uint32_t i = count; i--;) {
        struct filing filing = filing_of(&index, ranges[i]);
        index.members[--bounds[filing.first]] = i;
        if (filing.second != filing.first)
            index.members[--bounds[filing.second]] = i;
    }
    index.list_starts = bounds;
    return index;
}

void jit_ranges_free(struct jit_ranges *index)
{
    free(index->list_starts);
    free(index->members);
    *index = (struct jit_ranges){0};
}

/* One more than the highest index below `limit` in the list that covers `address`, or 0. */
static uint32_t search_list(const struct jit_ranges *index, size_t list, uint64_t address,
                            uint32_t limit)
{
    uint32_t first = index->list_starts[list];
    uint32_t end = first;
    for (uint32_t high = index->list_starts[list + 1]; end < high;) {
        uint32_t middle = end + (high - end) / 2;
        if (index->members[middle] < limit)
            end = middle + 1;
        else
            high = middle;
    }
    while (end-- > first) {
        const struct jit_range *range = &index->ranges[index->members[end]];
        if (address >= range->start && address - range->start < range->size)
            return index->members[end] + 1;
    }
    return 0;
}

bool jit_ranges_find(const struct jit_ranges *index, uint64_t address, uint32_t limit,
                     uint32_t *found)
{
    uint32_t best = 0;
    for (uint64_t sizes = index->block_sizes; sizes; sizes &= sizes - 1) {
        size_t list = list_of(index, (unsigned)__builtin_ctzll(sizes), address);
        uint32_t candidate = search_list(index, list, address, limit);
        best = MAX(best, candidate);
    }
    *found = best - 1;
    return best != 0;
}
