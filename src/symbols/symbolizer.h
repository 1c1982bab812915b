/*
 * Turns (module, offset) into function names, inlined calls and source lines. Ask once for each
 * distinct address, and for many at a time: the work is grouped by file and spread over threads.
 * Indexes are kept between calls. Thread-safe; results live as long as the symbolizer and do not
 * depend on the number of threads or on how the requests were grouped.
 */
#pragma once

#include "process/module.h"

struct symbolizer;

struct naming_options {
    bool inlines;
    bool lines;
};

struct source_frame {
    const char *function; /* demangled and qualified, without parameters; may hold any bytes */
    const char *file;     /* NULL when unknown or not asked for */
    uint32_t line;        /* 0 likewise */
};

struct address_names {
    /*
     * Innermost inlined call first; the last is the real function. None if it has no name. Results
     * that share an array are of one module and have the same count.
     */
    const struct source_frame *frames;
    uint32_t count;
    bool is_ambiguous;        /* its frame is AMBIGUOUS_NAME */
    uint64_t function_offset; /* of the address within the real function's symbol */
};

/* The only frame of JIT code that a perf map gives to several functions. */
#define AMBIGUOUS_NAME "[ambiguous JIT code]"

struct name_request {
    const struct module *module;
    uint64_t offset; /* within the instruction: a caller passes its return address minus one */
    struct address_names names; /* the result */
};

/* `search` must outlive the symbolizer. */
struct symbolizer *symbolizer_create(const struct search_options *search,
                                     struct naming_options options);
void symbolizer_destroy(struct symbolizer *symbolizer);

void symbolizer_resolve(struct symbolizer *symbolizer, struct name_request *requests, size_t count,
                        unsigned threads);

/* Why kernel frames went unnamed or a given kernel file was passed over, as one line; else NULL. */
const char *symbolizer_kernel_problem(struct symbolizer *symbolizer);
