/* A treap whose shared nodes are copied before a change. Functions consume the trees they get. */
#include "process/address_space.h"

#include "base/memory.h"
#include "base/table.h"

static struct address_space *new_node(struct mapping mapping)
{
    struct address_space *node = allocate(1, sizeof *node);
    node->mapping = mapping;
    node->references = 1;
    node->priority = (uint32_t)hash_bytes(&mapping.start, sizeof mapping.start);
    return node;
}

void address_space_release(struct address_space *space)
{
    if (!space || --space->references)
        return;
    address_space_release(space->below);
    address_space_release(space->above);
    free(space);
}

static struct address_space *unshared(struct address_space *node)
{
    if (node->references == 1)
        return node;
    node->references--;
    struct address_space *copy = new_node(node->mapping);
    copy->fingerprint = node->fingerprint;
    copy->below = address_space_retain(node->below);
    copy->above = address_space_retain(node->above);
    return copy;
}

/* Into the mappings that start below `address`, and the rest. */
static void split(struct address_space *tree, uint64_t address, struct address_space **low,
                  struct address_space **high)
{
    while (tree) {
        struct address_space *node = unshared(tree);
        if (node->mapping.start < address) {
            *low = node;
            low = &node->above;
            tree = node->above;
        } else {
            *high = node;
            high = &node->below;
            tree = node->below;
        }
    }
    *low = NULL;
    *high = NULL;
}

static struct address_space *join(struct address_space *low, struct address_space *high)
{
    if (!low || !high)
        return low ? low : high;
    if (low->priority > high->priority) {
        low = unshared(low);
        low->above = join(low->above, high);
        return low;
    }
    high = unshared(high);
    high->below = join(low, high->below);
    return high;
}

static uint64_t fingerprint_of(const struct mapping *mapping)
{
    const uint64_t facts[] = {mapping->start, mapping->end, mapping->bias,
                              (uintptr_t)mapping->module};
    return mapping->jit ? 0 : hash_bytes(facts, sizeof facts);
}

static uint64_t fingerprint_of_all(const struct address_space *tree)
{
    return tree ? fingerprint_of(&tree->mapping) + fingerprint_of_all(tree->below) +
                      fingerprint_of_all(tree->above)
                : 0;
}

void address_space_map(struct address_space **space, struct mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    /* The mappings that stick out at either end are removed whole, and put back shortened. */
    const struct mapping *first = address_space_find(*space, mapping.start);
    const struct mapping *last = address_space_find(*space, mapping.end - 1);
    struct mapping pieces[] = {first ? *first : mapping, mapping, last ? *last : mapping};
    pieces[0].end = mapping.start;
    pieces[2].start = mapping.end;

    struct address_space *low;
    struct address_space *replaced;
    struct address_space *high;
    uint64_t fingerprint = address_space_fingerprint(*space);
    split(*space, pieces[0].start, &low, &high);
    split(high, mapping.end, &replaced, &high);
    fingerprint -= fingerprint_of_all(replaced);
    address_space_release(replaced);
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        if (pieces[i].module && pieces[i].start < pieces[i].end) {
            low = join(low, new_node(pieces[i]));
            fingerprint += fingerprint_of(&pieces[i]);
        }
    }
    *space = join(low, high);
    if (*space)
        (*space)->fingerprint = fingerprint;
}

void address_space_replace_jit(struct address_space **space, const struct module *jit)
{
    if (!*space)
        return;
    struct address_space *node = *space = unshared(*space);
    if (node->mapping.module == node->mapping.jit)
        node->mapping.module = jit;
    if (node->mapping.jit)
        node->mapping.jit = jit;
    address_space_replace_jit(&node->below, jit);
    address_space_replace_jit(&node->above, jit);
}

uint64_t address_space_end(const struct address_space *space)
{
    while (space && space->above)
        space = space->above;
    return space ? space->mapping.end : 0;
}
