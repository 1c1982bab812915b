/*
 * A fuzz target is NAME.c, which defines LLVMFuzzerTestOneInput, and NAME_seeds.c, which defines
 * add_seeds and may use tests/support. List NAME in meson.build. `tools/fuzz NAME` runs it under
 * libFuzzer, and every test run replays its seeds with seeded changes.
 */
#pragma once

#include "base/file_contents.h"
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Always returns 0. */
/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Ends the run as a finding unless the property holds. */
#define fuzz_require(condition)                                                                    \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

/* A copy of the exact size, so that a sanitizer sees any read past its end. */
static inline struct file_contents copy_of_input(const uint8_t *data, size_t size)
{
    return (struct file_contents){.bytes = {memcpy(allocate(size, 1), data, size), size}};
}

/* The descriptor of a file in memory. */
static inline int file_of_input(const uint8_t *data, size_t size)
{
    int file = memfd_create("input", 0);
    fuzz_require(pwrite(file, data, size, 0) == (ssize_t)size);
    return file;
}

static inline bool lies_within(struct bytes whole, const void *data, size_t size)
{
    uintptr_t offset = (uintptr_t)data - (uintptr_t)whole.data;
    return !size || (offset < whole.size && size <= whole.size - offset);
}

struct seeds;

/* Adds valid inputs, and any that once found a fault. */
void add_seeds(struct seeds *seeds);

/* Both copy the bytes. */
void add_seed(struct seeds *seeds, const void *data, size_t size);
void add_seed_file(struct seeds *seeds, const char *path);
