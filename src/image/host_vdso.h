/* The vdso of the kernel that this program runs on. */
#pragma once

#include "base/file_contents.h"

/* A copy of the one for 32-bit or for 64-bit processes; empty if it is not to be had. */
struct file_contents host_vdso(bool is_32_bit);
