/*
 * LuaJIT's traces never return. They run in the interpreter's C frame, which a trace may extend at
 * its head. One that jumps to other code first gives all of the extension back; one that loops has
 * its own, and those of the traces whose guards lead to it.
 */
#include "arch/code.h"
#include "arch/emulator.h"
#include "arch/x86/pattern.h"
#include "arch/x86/x86.h"
#include "base/memory.h"
#include "base/numbers.h"

enum {
    MOST_ANCESTORS = 16,
    /* The rest are in bytes. */
    WORD = 8,
    FRAME = 96, /* the interpreter's 80, and 16 that it adds on the way into a trace */
    LONGEST_TRACE = 64 << 10,
    LONGEST_ENTRY = 256, /* in which a side trace takes its parent's values over */
    SHORT_JUMP = 2,
    GUARD = 6,
};

/* A trace stores its number in the VM's state, just after it has extended the frame. */
static bool is_head(struct code_reader *reader, uint64_t address)
{
    static const struct pattern store = PATTERN("\x41\xc7\x86??\xff\xff??\x00\x00");
    if (region_from(reader->segment, address).size < store.size)
        reader->segment = reader->code->segment_at(reader->code, address);
    return matches(reader->segment, address, store);
}

/* What an `add $N,%rsp` that ends at `address` adds; 0 if there is none. */
static int64_t added_before(const struct code_view *code, uint64_t address)
{
    struct region text = code->segment_at(code, address);
    if (matches(text, address - 4, (struct pattern)PATTERN("\x48\x83\xc4?")))
        return (int8_t)text.data[address - 1 - text.address];
    if (matches(text, address - 7, (struct pattern)PATTERN("\x48\x81\xc4????")))
        return (int32_t)load_little_endian(&text.data[address - 4 - text.address], 4);
    return 0;
}

/* The straight run of code from an address to the end of its trace. */
struct rest {
    uint64_t head; /* if it is still to come */
    uint64_t last_jump;
    int64_t rise;
};

static bool read_rest(struct code_reader *reader, uint64_t address, struct rest *rest)
{
    struct emulator emulator;
    emulator_begin(&emulator);
    struct instruction instruction;
    for (uint64_t at = address;
         at - address < LONGEST_TRACE && read_instruction(reader, at, &instruction);
         at += instruction.length) {
        rest->head = is_head(reader, at) ? at : rest->head;
        emulator_execute(&emulator, reader->code->arch, at, &instruction);
        if (falls_through(&instruction) ||
            (instruction.length == SHORT_JUMP && instruction.target > at))
            continue;
        rest->last_jump = at;
        rest->rise = emulator.registers[RSP].offset;
        return instruction.flow == FLOW_JUMP &&
               values_related(emulator.registers[RSP], value_of(RSP));
    }
    return false;
}

/* The guard that has been patched to branch to a side trace; 0 if there is none. */
static uint64_t find_parent(struct code_reader *reader, const struct rest *trace)
{
    struct region text = {0};
    /* Code is laid down from high addresses to low ones. */
    for (uint64_t at = trace->last_jump; at - trace->last_jump < LONGEST_TRACE; at++) {
        if (region_from(text, at).size < GUARD)
            text = reader->code->segment_at(reader->code, at);
        struct bytes guard = region_from(text, at);
        if (guard.size < GUARD)
            break;
        if (guard.data[0] != 0x0f || guard.data[1] >> 4 != 8)
            continue;
        uint64_t target =
            at + GUARD + (uint64_t)sign_extend(load_little_endian(guard.data + 2, 4), 32);
        struct rest rest = {0};
        if (trace->head - target < LONGEST_ENTRY && read_rest(reader, target, &rest) &&
            rest.head == trace->head)
            return at;
    }
    return 0;
}

static bool read_trace(struct code_reader *reader, uint64_t address, struct rest *rest)
{
    *rest = (struct rest){0};
    if (!read_rest(reader, address, rest))
        return false;
    for (uint64_t at = address; !rest->head && address - at < LONGEST_TRACE; at--) {
        rest->head = is_head(reader, at) ? at : 0;
        if (!reader->segment.size)
            break;
    }
    return rest->head != 0;
}

static bool find_extension(const struct code_view *code, uint64_t address, int64_t *extension)
{
    struct code_reader reader = {.code = code};
    struct rest rest;
    *extension = 0;
    for (int age = 0; age < MOST_ANCESTORS && read_trace(&reader, address, &rest); age++) {
        if (rest.rise > 0 || added_before(code, rest.last_jump) > 0) {
            *extension += rest.rise;
            return true;
        }
        *extension -= rest.rise ? 0 : added_before(code, rest.head);
        address = find_parent(&reader, &rest);
        if (!address)
            return true;
    }
    return false;
}

bool x86_64_trace_row(const struct code_view *code, uint64_t address, struct row *row)
{
    static const uint8_t pushed[] = {RIP, RBP, RBX, R15, R14};
    int64_t extension;
    if (!find_extension(code, address, &extension))
        return false;
    *row = (struct row){
        .cfa = {.kind = RULE_REGISTER, .base = RSP, .offset = FRAME + extension},
        .registers = {[R12].kind = RULE_UNDEFINED, [R13].kind = RULE_UNDEFINED},
        .return_column = RIP,
    };
    for (size_t i = 0; i < COUNT_OF(pushed); i++)
        row->registers[pushed[i]] =
            (struct rule){.kind = RULE_AT_CFA, .offset = -WORD * (int64_t)(i + 1)};
    return true;
}
