/* Runs call-frame instructions. The cost is linear in the size of the FDE and its CIE. */
#pragma once

#include "cfi/entry.h"
#include "cfi/row.h"

enum {
    CFI_MAX_REMEMBERED_STATES = 16,
};

/* The row that holds at `address`, which the FDE covers. False if the FDE is malformed. */
bool cfi_row_at(const struct fde *fde, uint64_t address, struct row *row);
