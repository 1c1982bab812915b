/* Tells where a PLT stub leads, from its code and the file's relocations. */
#pragma once

#include "image/image.h"

/* One image's relocations, indexed at the first address that lies in a PLT. Not thread-safe. */
struct plt;

struct plt *plt_create(struct image *image);
void plt_destroy(struct plt *plt);

/*
 * The name, still mangled and without "@plt", of the function that the stub at `address` leads to,
 * and where the stub starts. NULL, and cheaply, if there is no such stub. Ask this before
 * image_symbol_at(). The name lives as long as the image.
 */
const char *plt_target_at(struct plt *plt, uint64_t address, uint64_t *start);

/*
 * Whether the image defines `name` for stubs, its own or another's, to lead to. The address is 0 if
 * the loader chooses it: for an ifunc, or between several versions.
 */
bool plt_find_export(struct plt *plt, const char *name, uint64_t *address);
