/* Rows for frames whose layout an ABI or the kernel fixes, on CPUs with a link register. */
#pragma once

#include "arch/arch.h"

/* The frame pointer points at its saved self, which the return address follows. */
void frame_record_row(const struct arch *arch, struct row *row);

/* A signal frame that has registers 0 to pc in order, starting `offset` bytes above sp. */
void saved_context_row(const struct arch *arch, int64_t offset, struct row *row);
