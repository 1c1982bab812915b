/*
 * One module's decoded instructions, since the paths from the addresses of a function run over the
 * same code. It takes four bytes for each byte near decoded code, and keeps equal instructions
 * once. Thread-safe, and takes no lock for an instruction that it has.
 */
#pragma once

#include "arch/arch.h"

struct instruction_cache;

/* The part of the cache that a reader last used. All zeroes to begin with. */
struct instruction_place {
    uint64_t page_number;
    struct instruction_page *page;
};

struct instruction_cache *instruction_cache_create(void);
void instruction_cache_destroy(struct instruction_cache *cache);

/* As the `decode` of the view's CPU, through the view's cache. `bytes` are those at `address`. */
bool instruction_cache_decode(const struct code_view *code, struct instruction_place *place,
                              struct bytes bytes, uint64_t address,
                              struct instruction *instruction);
