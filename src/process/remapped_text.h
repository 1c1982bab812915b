/*
 * Some programs copy their text to anonymous memory at the same addresses, to get huge pages. That
 * memory still holds the file's code. No record says when a library is unmapped, so such a copy has
 * to be told from a JIT's memory in the place that a library has left.
 */
#pragma once

#include "perfdata/record.h"
#include "process/address_space.h"

/* What one process has done so far. All zeroes is nothing. */
struct remapping_evidence {
    const struct module *program; /* the first file with code, which is never unmapped */
    uint64_t last_buffer_size;    /* of anonymous data, in which the text waits to be put back */

    /* For a process that was running already, whose mappings come in order of address. */
    uint64_t last_inode, last_bias; /* of the last piece of a file */
    uint64_t last_end;              /* where that piece ends */
};

/* Whether an anonymous mapping only takes over the code that `code` has there. */
bool is_copy_of_text(const struct remapping_evidence *evidence, const struct address_space *code,
                     const struct mapping_record *anonymous);

/*
 * If perf found anonymous code between this piece of a file and the last one, just where the file
 * has a part of that size, gives the mapping that it has replaced.
 */
bool find_replaced_text(const struct remapping_evidence *evidence, const struct address_space *code,
                        const struct mapping_record *piece, struct mapping_record *text);

/* Takes note of any mapping but a copy of text, before it is applied. */
void remapping_observe(struct remapping_evidence *evidence, struct address_space **code,
                       const struct mapping_record *record, bool is_anonymous);
