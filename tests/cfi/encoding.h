/* Literal bytes for the tests of this folder. */
#pragma once

#include "base/bytes.h"

#include <dwarf.h>

#define BYTES(...)                                                                                 \
    ((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
