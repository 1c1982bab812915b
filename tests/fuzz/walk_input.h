/* An input of the walk's fuzz target: this header, then the code, the CFI and the stack. */
#pragma once

#include <stdint.h>

enum {
    WALK_CODE_ADDRESS = 0x401000,
    WALK_REGISTER_SLOTS = 33,
};

struct walk_input_header {
    uint64_t registers[WALK_REGISTER_SLOTS]; /* by perf's bit */
    uint16_t code_size, cfi_size;
    uint16_t cfi_address; /* from the start of the code */
    uint8_t machine;      /* 0 is x86-64 */
    uint8_t stack_is_partial : 1;
    uint8_t has_exact_ip : 1;
};
