/* Evaluates the DWARF expressions of unwind rules. It sees the target only through callbacks. */
#pragma once

#include "base/bytes.h"

enum {
    EXPRESSION_MAX_STEPS = 10000,
    EXPRESSION_MAX_STACK = 256,
};

struct expression_target {
    uint8_t address_size; /* arithmetic wraps at this width */
    uint64_t load_bias;   /* added to DW_OP_addr */
    const uint64_t *cfa;  /* pushed first; NULL when the CFA itself is being computed */
    /* Each step takes one, so that all the expressions of a walk share a limit as well. */
    uint32_t *budget;
    bool (*read_register)(void *context, uint64_t number, uint64_t *value);
    bool (*read_memory)(void *context, uint64_t address, size_t size, uint64_t *value);
    void *context;
};

enum expression_status {
    EXPRESSION_DONE,
    EXPRESSION_REFUSED,   /* a callback returned false */
    EXPRESSION_MALFORMED, /* or over a limit */
};

enum expression_status evaluate_expression(struct bytes expression,
                                           const struct expression_target *target,
                                           uint64_t *result);
