/* Looking at a stopped x86-64 or i386 thread. Failures of ptrace end the program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

struct tracee {
    pid_t tid;
    uint64_t pc;
    uint64_t sp;
    unsigned word_size; /* 8, or 4 in an i386 task */
    struct user_regs_struct registers;
};

enum instruction_kind {
    INSTRUCTION_OTHER,
    INSTRUCTION_CALL,
    INSTRUCTION_RETURN,
    INSTRUCTION_JUMP,
    INSTRUCTION_POP,
    INSTRUCTION_SYSTEM_CALL,
};

struct instruction {
    enum instruction_kind kind;
    uint64_t end; /* the address of the following instruction */
};

struct tracee tracee_inspect(pid_t tid);

/* Another thread's exit can end this one even while it is stopped. Requests then do nothing. */
bool tracee_is_gone(const struct tracee *tracee);

/* Reads up to the first page that the tracee itself could not read. Returns the bytes read. */
size_t tracee_read(pid_t tid, uint64_t address, void *bytes, size_t size);

/* Zero if the word cannot be read. */
uint64_t tracee_word(const struct tracee *tracee, uint64_t address);

struct instruction tracee_next_instruction(const struct tracee *tracee);

/* At the first instruction of a signal handler: where the kernel saved the interrupted pc. */
uint64_t tracee_interrupted_pc_slot(const struct tracee *tracee);

/* Just after an exec: runs at full speed through the dynamic loader to the program's entry. */
void tracee_run_to_entry(pid_t tid);

/* A ptrace request whose data is a number, or a pointer cast to one. */
void tracee_request(int request, pid_t tid, uint64_t address, uint64_t data);
