/*
 * The fields of tracepoints and probes, from the formats that perf stores with a recording. These
 * are parsed by libtraceevent when first needed. Any thread may make any call but the last.
 */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/text.h"

struct tep_handle;
/* It lives as long as its recording. */
struct tracepoint;

/* Those of one recording. All zeroes has none. */
struct tracepoints {
    struct text tracing_data; /* as perf wrote it */
    struct arena arena;
    struct tep_handle *parser; /* NULL until the formats are needed */
    uint8_t *padded_fields;    /* all zeroes between calls */
    const struct kernel_namer *namer;
    bool swapped;
};

/* A whole number among a sample's `fields`. */
struct tracepoint_field {
    uint32_t offset;
    uint8_t size;
    bool is_signed, swapped;
};

/* Names the kernel addresses that a format prints as functions. */
struct kernel_namer {
    /* NULL if there is no name; else it moves `address` to the function's start. */
    const char *(*name)(void *context, uint64_t *address);
    void *context;
};

/* A pipe brings the data in pieces. */
void tracepoints_add_data(struct tracepoints *tracepoints, const void *data, size_t size);
struct tracepoint *tracepoints_add(struct tracepoints *tracepoints, uint64_t id);

/* False if there is no such field, or it is not a number. */
bool tracepoint_find_field(struct tracepoint *tracepoint, const char *name,
                           struct tracepoint_field *field);
/* Appends the names of the fields that are numbers. False if the recording lacks the format. */
bool tracepoint_list_fields(struct tracepoint *tracepoint, struct text *text);
/* Appends the fields as perf prints them, made printable; nothing if they cannot be read. */
void tracepoint_print(struct tracepoint *tracepoint, struct bytes fields,
                      const struct kernel_namer *namer, struct text *text);

/* 0 if the sample is too short for it. A signed value is extended to 64 bits. */
uint64_t tracepoint_field_value(struct tracepoint_field field, struct bytes fields);

void tracepoints_free(struct tracepoints *tracepoints);
