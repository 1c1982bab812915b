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

static uint64_t fingerprint_after(const struct mapping *mappings, size_t count)
{
    struct address_space *space = NULL;
    for (size_t i = 0; i < count; i++)
        address_space_map(&space, mappings[i]);
    address_space_replace_jit(&space, &module);
    uint64_t fingerprint = address_space_fingerprint(space);
    address_space_release(space);
    return fingerprint;
}

#define FINGERPRINT(...)                                                                           \
    fingerprint_after((struct mapping[]){__VA_ARGS__}, COUNT_OF(((struct mapping[]){__VA_ARGS__})))

Test(address_space, its_fingerprint_follows_the_mappings_that_are_left_but_for_jit_code)
{
    static const struct module other;
    const struct mapping low = {10, 20, .module = &module};
    const struct mapping high = {30, 40, .module = &module};
    const struct mapping replacement = {30, 40, .module = &other};
    const struct mapping moved = {30, 40, .bias = 1, .module = &module};
    const struct mapping hole = {.start = 34, .end = 36};
    const struct mapping jit = {50, 60, .module = &other, .jit = &other};
    const struct mapping jit_over_high = {25, 45, .module = &other, .jit = &other};
    uint64_t both = FINGERPRINT(low, high);
    cr_assert_eq(FINGERPRINT(replacement, jit, high, low), both);
    cr_assert_eq(FINGERPRINT(low, high, hole, high), both);
    cr_assert_eq(FINGERPRINT(low, high, jit_over_high), FINGERPRINT(low));
    cr_assert_neq(FINGERPRINT(low), both);
    cr_assert_neq(FINGERPRINT(low, high, replacement), both);
    cr_assert_neq(FINGERPRINT(low, moved), both);
    cr_assert_neq(FINGERPRINT(low, high, hole), both);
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
