/*
 * Prints one sample of a tracepoint. libtraceevent trusts the offsets, lengths and divisors in
 * formats and samples, so these are checked before it sees them.
 */
#pragma once

#include "base/text.h"

struct tep_event;
struct tep_format_field;

enum {
    /* A field's position, the offset that it holds, and 8-byte items, each counted in 16 bits. */
    PADDED_FIELDS_SIZE = 11 << 16,
};

bool field_is_number(const struct tep_format_field *field);

/*
 * `fields` has `size` bytes, and then zeroes up to PADDED_FIELDS_SIZE. Where the format's own text
 * is unsafe to evaluate, this prints NAME=VALUE for each field.
 */
void print_format_apply(struct tep_event *format, uint8_t *fields, size_t size, struct text *text);
