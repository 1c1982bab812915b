/* Reading instructions from a code view. Addresses carry their mode bit. */
#pragma once

#include "arch/arch.h"
#include "arch/encoding_cache.h"

enum {
    LONGEST_INSTRUCTION = 15, /* bytes */
};

/* Remembers the segment last read. Only `code` needs a value to begin with. */
struct code_reader {
    const struct code_view *code;
    struct region segment;
    bool flow_only; /* effects and padding are not needed, and too little is read to be worth
                       caching */
};

static inline uint64_t without_mode(const struct arch *arch, uint64_t address)
{
    return address & ~(uint64_t)arch->mode_bit;
}

/* The segment that holds `address`, or ends there. */
static inline struct region segment_reaching(const struct code_view *code, uint64_t address)
{
    struct region segment = code->segment_at(code, address);
    return segment.size ? segment : code->segment_at(code, address - 1);
}

/* From `address` to the end of its segment. */
static inline struct bytes bytes_to_read(struct code_reader *reader, uint64_t address)
{
    const struct code_view *code = reader->code;
    uint64_t plain = without_mode(code->arch, address);
    /* Captured code comes in pieces that overlap. */
    if (region_from(reader->segment, plain).size < LONGEST_INSTRUCTION)
        reader->segment = code->segment_at(code, plain);
    return region_from(reader->segment, plain);
}

static inline bool can_look_up(const struct code_reader *reader, struct bytes bytes)
{
    return reader->code->encodings && !reader->flow_only && bytes.size >= LONGEST_INSTRUCTION;
}

static inline bool read_instruction(struct code_reader *reader, uint64_t address,
                                    struct instruction *instruction)
{
    const struct code_view *code = reader->code;
    struct bytes bytes = bytes_to_read(reader, address);
    if (can_look_up(reader, bytes))
        return code->arch->decode_cached(code,
                                         encoding_cache_find(code->encodings, bytes.data).form,
                                         bytes, address, instruction);
    if (reader->flow_only && code->arch->decode_flow)
        return code->arch->decode_flow(code->arch, bytes, address, instruction);
    return bytes.size && code->arch->decode(bytes, address, instruction);
}

/* The function that holds `address`; one of size 0 if none is known. */
static inline struct code_function function_around(const struct code_view *code, uint64_t address)
{
    struct code_function function;
    if (!code->function_at(code, without_mode(code->arch, address), &function))
        return (struct code_function){0};
    return function;
}

static inline bool function_holds(const struct arch *arch, struct code_function function,
                                  uint64_t address)
{
    return without_mode(arch, address) - without_mode(arch, function.start) < function.size;
}

/*
 * Whether a function starts at `address` (no mode bit). A pc there belongs to that function, though
 * it is also where a sample in the system call of a preceding signal trampoline would be.
 */
static inline bool starts_function(const struct code_view *code, uint64_t address)
{
    struct code_function function;
    return code->function_at(code, address, &function) &&
           without_mode(code->arch, function.start) == address;
}

static inline bool follows_call(const struct arch *arch, struct region code, uint64_t address)
{
    struct instruction call;
    return arch->calls_before(code, address, &call, 1);
}

static inline bool is_call(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_CALL_INDIRECT;
}

/* Execution may go on with the next instruction, if only after a call. */
static inline bool falls_through(const struct instruction *instruction)
{
    return instruction->conditional || instruction->flow == FLOW_NEXT ||
           instruction->flow == FLOW_SYSTEM_CALL || is_call(instruction);
}
