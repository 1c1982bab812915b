/*
 * A fuzz target is NAME.c, which defines LLVMFuzzerTestOneInput, and NAME_seeds.c, which defines
 * add_seeds and may use tests/support. List NAME in meson.build. `tools/fuzz NAME` runs it under
 * libFuzzer, and every test run replays its seeds with seeded changes.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Always returns 0. */
/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Ends the run as a finding unless the property holds. */
#define fuzz_require(condition)                                                                    \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

struct seeds;

/* Adds valid inputs, and any that once found a fault. */
void add_seeds(struct seeds *seeds);

/* Both copy the bytes. */
void add_seed(struct seeds *seeds, const void *data, size_t size);
void add_seed_file(struct seeds *seeds, const char *path);
