/* Copies files into perf's build-id cache, as `perf record` does when it writes a file itself. */
#pragma once

#include "base/error.h"
#include "image/image.h"

/*
 * Adds the binary, if it has been opened and has a build id. The bytes come from memory, so the
 * file may be gone by now. No other thread may be using the image.
 */
bool cache_image(struct image *image, struct error *error);

/* Adds the running kernel's symbols, if this user may see their addresses. */
bool cache_running_kernel(const struct search_options *options, struct error *error);
