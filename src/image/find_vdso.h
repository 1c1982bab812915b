/* The places that may hold a recording's vdso, whose bytes are in no file of its own. */
#pragma once

#include "image/search.h"

/* perf's cache, the running kernel if it is the recorded one, and the installed copies. */
void try_vdso(struct search *search, bool program_is_here);

/* Where a kernel's packages install unstripped copies. */
void try_installed_vdso(struct search *search);
