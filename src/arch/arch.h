/*
 * Everything that differs between CPUs, as one constant descriptor each. Nothing outside a CPU's
 * own folder tests which CPU it has. All of them are little-endian.
 *
 * Code addresses here carry their mode bit (Arm's Thumb bit) unless a comment says otherwise.
 */
#pragma once

#include "arch/instruction.h"
#include "base/bytes.h"

struct arch;
struct callee_cache;
struct emulator;
struct encoding_cache;
struct encoding_form;
struct caller_values;

struct code_function {
    uint64_t start; /* with its mode bit */
    uint64_t size;
    const char *name; /* NULL if only an unwind table gives the range */
};

/* Those whose code does not leave its frames as compiled functions do. */
enum code_maker {
    MAKER_ANY,
    MAKER_HOTSPOT,
    MAKER_LUAJIT,
};

/* Read-only access to one module's code, by its own addresses (no mode bit). */
struct code_view {
    const struct arch *arch;
    uint64_t entry;   /* of the program, with its mode bit; 0 if there is none */
    bool is_fragment; /* one piece of JIT code, whose calls may lead out of it */
    bool is_captured; /* a fragment among all the code of a running process */
    enum code_maker maker;
    struct callee_cache *callees;     /* optional */
    struct encoding_cache *encodings; /* optional, and only if the CPU has `decode_cached` */
    /* The read-only segment that holds the address; absent if there is none. */
    struct region (*segment_at)(const struct code_view *code, uint64_t address);
    struct region (*section)(const struct code_view *code, const char *name);
    /* From a symbol, else from an FDE. */
    bool (*function_at)(const struct code_view *code, uint64_t address,
                        struct code_function *function);
    /* Optional: the name of the function that the PLT entry at `address` leads to, or NULL. */
    const char *(*import_at)(const struct code_view *code, uint64_t address);
};

/* A PLT entry, and what tells where it leads. */
struct stub {
    uint64_t start, size;
    uint64_t slot;            /* the GOT slot that it jumps through; 0 if it has only an index */
    int64_t relocation_index; /* in the PLT's relocations; -1 if it has none */
};

/* A place in an indirect jump or a return that is made of a call and a return. */
struct retpoline {
    bool has_pushed; /* the word that its call pushed is on the stack */
    uint8_t target;  /* the register that it jumps through; NO_REGISTER for a return */
};

struct arch {
    const char *name;
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t sp, fp, pc;
    uint8_t link_register;  /* NO_REGISTER where calls push the return address */
    uint8_t pushed_by_call; /* bytes; 0 where there is a link register */
    uint8_t return_column;  /* the register whose CFI rule gives the return address */
    uint8_t system_call_result;
    /* Where system calls go through the vdso: exit's number, which that same register passes. */
    uint8_t vdso_exit_number;
    uint8_t mode_bit;         /* the bit of a code address that selects the instruction set, or 0 */
    uint8_t code_alignment;   /* every instruction starts at a multiple of this */
    bool signs_pointers;      /* a return address may have an authentication code in its top bits */
    bool has_precise_events;  /* a sample's ip may be one instruction behind its registers */
    bool frame_record_floats; /* it may lie anywhere in its frame, so it does not give sp */
    bool has_pc_thunks;       /* code may call a function just to learn its own address */
    bool plt_pushes;          /* lazy PLT entries pass the resolver's arguments on the stack */
    /* Some compilers' CFI is false in prologues and epilogues, so there the code is believed. */
    bool cfi_describes_only_bodies;
    register_set callee_saved;
    const char *register_names[REGISTER_COUNT]; /* NULL for a register that perf cannot sample */
    uint8_t perf_register[REGISTER_COUNT];      /* its bit in perf's register mask */

    /* `bytes` run from `address` to the segment's end. False if they are no instruction. */
    bool (*decode)(struct bytes bytes, uint64_t address, struct instruction *instruction);

    /*
     * The call instructions that could end at `return_address`: more than one where lengths vary.
     * Returns how many it stored.
     */
    size_t (*calls_before)(struct region code, uint64_t return_address, struct instruction *calls,
                           size_t capacity);

    /* Recognises a signal trampoline by its bytes; `address` is any pc in it or just past it. */
    bool (*signal_row)(const struct code_view *code, uint64_t address, struct row *row);

    /* The stub that holds `address` in a PLT section. `got` is the address of .got.plt. */
    bool (*read_stub)(struct region plt, uint64_t got, uint64_t address, struct stub *stub);

    /* Optional: recognises by its bytes the code that a fiber's first function returns to. */
    bool (*is_planted_return)(const struct arch *arch, struct region code, uint64_t address);

    /* Optional: whether an interpreter gives callees this return address, which follows no call. */
    bool (*resumes_interpreter)(const struct code_view *code, uint64_t address);

    /* Optional: the caller, if the indirect jump at `address` is one that its maker is known by. */
    bool (*caller_at_jump)(const struct code_view *code, uint64_t address,
                           const struct emulator *emulator, struct caller_values *caller);

    /* Optional: the row in code that runs in its interpreter's frame, as LuaJIT's traces do. */
    bool (*trace_row)(const struct code_view *code, uint64_t address, struct row *row);

    /* Optional: whether `address` is in a retpoline, whose CFI is absent or false. */
    bool (*retpoline_at)(const struct arch *arch, struct region code, uint64_t address,
                         struct retpoline *retpoline);

    /* Optional: where the FLOW_SWITCH at `address` goes for each index, until it returns false. */
    bool (*switch_target)(struct region code, uint64_t address, size_t index, uint64_t *target);

    /* Optional: a faster `decode` that may fill in only the length, the flow and its target. */
    bool (*decode_flow)(const struct arch *arch, struct bytes bytes, uint64_t address,
                        struct instruction *instruction);

    /* Optional: a faster `decode`. If `form` is NULL, it adds one to the view's encodings. */
    bool (*decode_cached)(const struct code_view *code, const struct encoding_form *form,
                          struct bytes bytes, uint64_t address, struct instruction *instruction);

    /* Optional: a case of the FLOW_JUMP_INDIRECT at `address`, if it uses a jump table. */
    bool (*first_case)(const struct code_view *code, uint64_t address, uint64_t *target);

    /* Optional: the first offset from `offset` on at which a direct call may end, or UINT64_MAX. */
    uint64_t (*next_call_end)(struct region code, uint64_t offset);

    /* Optional: whether the bytes seem to hold a jump to `target`. Much faster than decoding. */
    bool (*holds_jump_to)(struct region code, uint64_t target);

    /* Optional: corrects CFI that a widely used library is known to have wrong. */
    void (*mend_cfi)(struct region code, uint64_t address, struct row *row);

    /* Optional: the row from the CPU's own tables (.ARM.exidx), where they are exact. */
    bool (*table_row)(const struct code_view *code, uint64_t address, bool is_return,
                      struct row *row);

    /* Optional: the start of the function at `address` (no mode bits), if those tables give it. */
    uint64_t (*table_function_start)(const struct code_view *code, uint64_t address);

    /* Optional: adds the mode bit to an interrupted pc, which perf records without one. */
    uint64_t (*add_mode)(const struct code_view *code, uint64_t address);
};

/* The descriptor for an ELF file's machine; NULL if the CPU is not supported. */
const struct arch *arch_of_machine(uint16_t elf_machine);

/* The descriptor for a task on that machine, which may be a 32-bit one on a 64-bit kernel. */
const struct arch *arch_of_task(uint16_t elf_machine, bool is_32_bit);
