/* Rows for frames whose layout an ABI or the kernel fixes. */
#pragma once

#include "arch/arch.h"

/* For a frame of which it is not known where it saves registers. */
void lose_callee_saved(const struct arch *arch, struct row *row);

/*
 * The conventional frame that JIT compilers use: the frame pointer points at its saved value, and
 * the return address follows. GCC's frames on 32-bit Arm differ.
 */
void frame_record_row(const struct arch *arch, struct row *row);

/* A signal frame that has registers 0 to pc in order, starting `offset` bytes above sp. */
void saved_context_row(const struct arch *arch, int64_t offset, struct row *row);
