#include "arch/instruction_cache.h"

#include "base/interner.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    LEVEL_BITS = 8, /* of an address, for each level of the tree */
    FAN_OUT = 1 << LEVEL_BITS,
    ADDRESS_BITS = 64,
};

/* A form is an instruction without its unused effects, and with its target as a distance. */
struct instruction_page {
    _Atomic uint32_t forms[FAN_OUT]; /* the id plus 1; 0 until it is decoded */
};

struct directory {
    _Atomic(void *) below[FAN_OUT];
};

struct instruction_cache {
    _Atomic(void *) root;
    /* The interner's list moves as it grows, so readers get one whose old versions stay. */
    _Atomic(const void **) forms;
    pthread_mutex_t lock; /* guards what follows, and all writing */
    size_t capacity;      /* of `forms` */
    struct interner interner;
    struct arena arena;
};

struct instruction_cache *instruction_cache_create(void)
{
    struct instruction_cache *cache = allocate(1, sizeof *cache);
    cache->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return cache;
}

void instruction_cache_destroy(struct instruction_cache *cache)
{
    if (!cache)
        return;
    interner_free(&cache->interner);
    arena_free(&cache->arena);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static void *node_at(struct instruction_cache *cache, _Atomic(void *) *link, size_t size)
{
    if (!*link) {
        pthread_mutex_lock(&cache->lock);
        if (!*link)
            *link = arena_allocate(&cache->arena, size);
        pthread_mutex_unlock(&cache->lock);
    }
    return *link;
}

static struct instruction_page *page_of(struct instruction_cache *cache, uint64_t address)
{
    _Atomic(void *) *link = &cache->root;
    for (unsigned shift = ADDRESS_BITS - LEVEL_BITS; shift; shift -= LEVEL_BITS) {
        struct directory *directory = node_at(cache, link, sizeof *directory);
        link = &directory->below[(address >> shift) % FAN_OUT];
    }
    return node_at(cache, link, sizeof(struct instruction_page));
}

static void move_target(struct instruction *instruction, uint64_t distance)
{
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP)
        instruction->target += distance;
}

static uint32_t keep_form(struct instruction_cache *cache, const struct instruction *form)
{
    size_t size =
        offsetof(struct instruction, effects) + form->effect_count * sizeof *form->effects;
    uint64_t hash = hash_bytes(form, size);
    pthread_mutex_lock(&cache->lock);
    size_t count = interner_count(&cache->interner);
    uint32_t id = intern_hashed(&cache->interner, form, size, hash);
    if (id == cache->capacity) {
        cache->capacity = count ? 2 * count : FAN_OUT;
        const void **forms = arena_allocate(&cache->arena, cache->capacity * sizeof *forms);
        for (size_t i = 0; i < count; i++)
            forms[i] = cache->forms[i];
        cache->forms = forms;
    }
    if (id == count)
        cache->forms[id] = interned(&cache->interner, id);
    pthread_mutex_unlock(&cache->lock);
    return id;
}

bool instruction_cache_decode(const struct code_view *code, struct instruction_place *place,
                              struct bytes bytes, uint64_t address, struct instruction *instruction)
{
    struct instruction_cache *cache = code->instructions;
    if (!place->page || place->page_number != address / FAN_OUT) {
        place->page_number = address / FAN_OUT;
        place->page = page_of(cache, address);
    }
    _Atomic uint32_t *slot = &place->page->forms[address % FAN_OUT];
    uint32_t known = *slot;
    if (known) {
        const uint8_t *form = cache->forms[known - 1];
        memcpy(instruction, form, offsetof(struct instruction, effects));
        const struct effect *effects = (const void *)(form + offsetof(struct instruction, effects));
        for (size_t i = 0; i < instruction->effect_count; i++)
            instruction->effects[i] = effects[i];
    } else {
        if (!code->arch->decode(bytes, address, instruction))
            instruction_begin(instruction, 0);
        move_target(instruction, -address);
        atomic_store_explicit(slot, keep_form(cache, instruction) + 1, memory_order_release);
    }
    move_target(instruction, address);
    return instruction->length != 0;
}
