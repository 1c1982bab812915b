/*
 * Inlined calls and source lines from one image's DWARF. A reader keeps what it has learnt of the
 * units it was asked about, and is for one thread at a time; each thread of a job takes its own.
 */
#pragma once

#include "symbols/dwarf/debug_info.h"
#include "symbols/name_cache.h"

struct dwarf_reader;

/* `info` and `names` must outlive the reader. */
struct dwarf_reader *dwarf_reader_create(struct debug_info *info, struct name_cache *names,
                                         struct naming_options options);
void dwarf_reader_destroy(struct dwarf_reader *reader);

/*
 * Adds what the options ask for to `names`, which holds the real function as the symbol table has
 * it, or nothing. In that case the real function is named too. Frames live as long as the reader.
 */
void dwarf_reader_describe(struct dwarf_reader *reader, uint64_t address,
                           struct address_names *names);
