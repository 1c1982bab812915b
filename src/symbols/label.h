/*
 * How much code a symbol without a size stands for. Code that has no symbol may follow it, so the
 * next symbol is only a bound.
 */
#pragma once

#include "image/image.h"

/* Up to where control can get from the label, within that bound. All of it when in doubt. */
uint64_t label_size(struct image *image, const struct code_symbol *label);
