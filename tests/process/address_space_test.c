#include "process/address_space.h"
#include "support/support.h"

#include "base/numbers.h"

enum {
    ADDRESSES = 200,
    STATES = 8,
};

static const struct module module;

/* The model is, by address, the bias of the mapping there; 0 for none. */
struct state {
    struct address_space *space;
    uint64_t model[ADDRESSES];
};

static bool matches_model(const struct state *state)
{
    uint64_t end = 0;
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        const struct mapping *found = address_space_find(state->space, address);
        if ((found ? found->bias : 0) != state->model[address])
            return false;
        end = found ? address + 1 : end;
    }
    return address_space_end(state->space) == end;
}

static bool model_overlaps(const struct state *state, struct mapping range)
{
    for (uint64_t address = range.start; address < range.end; address++)
        if (state->model[address])
            return true;
    return false;
}

Test(address_space, follows_a_naive_model_and_leaves_retained_states_alone)
{
    struct state states[STATES] = {0};
    uint64_t seed = 1;
    for (uint64_t step = 1; step <= 3000; step++) {
        struct state *state = &states[next_random(&seed) % STATES];
        if (step % 7 == 0) {
            struct state copy = states[next_random(&seed) % STATES];
            address_space_retain(copy.space);
            address_space_release(state->space);
            *state = copy;
        }
        struct mapping mapping = {.start = next_random(&seed) % ADDRESSES, .bias = step};
        uint64_t length = next_random(&seed) % (step % 10 ? 8 : 90);
        mapping.end = MIN(mapping.start + length, ADDRESSES);
        mapping.module = step % 4 ? &module : NULL;
        if (length)
            cr_assert_eq(address_space_overlap(state->space, mapping.start, mapping.end - 1) !=
                             NULL,
                         model_overlaps(state, mapping));
        address_space_map(&state->space, mapping);
        for (uint64_t address = mapping.start; address < mapping.end; address++)
            state->model[address] = mapping.module ? step : 0;
        for (size_t i = 0; i < STATES; i++)
            cr_assert(matches_model(&states[i]), "step %u, state %zu", (unsigned)step, i);
    }
    for (size_t i = 0; i < STATES; i++)
        address_space_release(states[i].space);
}

static size_t height(const struct address_space *space)
{
    if (!space)
        return 0;
    size_t below = height(space->below);
    size_t above = height(space->above);
    return 1 + MAX(below, above);
}

Test(address_space, stays_shallow_when_pages_are_mapped_in_order)
{
    struct address_space *space = NULL;
    for (uint64_t page = 0; page < 50000; page++)
        address_space_map(&space,
                          (struct mapping){page << 12, (page + 1) << 12, .module = &module});
    cr_assert_lt(height(space), 60);
    address_space_release(space);
}
