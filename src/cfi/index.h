/* Finds the FDE for an address. Once built, an index is read-only and can be shared by threads. */
#pragma once

#include "base/array.h"
#include "cfi/entry.h"

struct fde_position {
    uint64_t start, offset;
};

/* It must not move, since FDEs point at its section. All zeroes is an index of nothing. */
struct cfi_index {
    struct cfi_section section;
    struct region linker_table; /* from .eh_frame_hdr; its address is the base of its entries */
    ARRAY(struct fde_position) positions; /* by start; only when the linker made no table */
};

/* `header` is .eh_frame_hdr, or absent. */
void cfi_index_build(struct cfi_index *index, struct cfi_section section, struct region header);
void cfi_index_free(struct cfi_index *index);

enum cfi_status cfi_index_find(const struct cfi_index *index, uint64_t address, struct fde *fde);
