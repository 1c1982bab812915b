/* Which kind of CPU made a recording. Each function returns an EM_* number, or EM_NONE. */
#pragma once

#include "perfdata/record.h"

#include <elf.h>

/* From uname's name for it, or perf's own. */
uint16_t architecture_from_name(const char *architecture);

/* Killed recordings and old pipes do not say, but perf's choice of registers tells. */
uint16_t architecture_from_register_mask(uint64_t mask);
/* Tells i386 from Arm, which have the same mask. */
uint16_t architecture_from_sample(const struct sample_record *sample);
