#include "tracee.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    I386_CODE_SEGMENT = 0x23,
    BREAKPOINT_OPCODE = 0xcc,
    /* Where eip lies: in a ucontext, and from sp in a frame without SA_SIGINFO. */
    I386_UCONTEXT_PC = 76,
    I386_PLAIN_FRAME_PC = 64,
};

void tracee_request(int request, pid_t tid, uint64_t address, uint64_t data)
{
    if (syscall(SYS_ptrace, request, tid, address, data) != 0 && errno != ESRCH)
        err(EXIT_FAILURE, "ptrace request %d on thread %d", request, tid);
}

struct tracee tracee_inspect(pid_t tid)
{
    struct tracee tracee = {.tid = tid};
    tracee_request(PTRACE_GETREGS, tid, 0, (uintptr_t)&tracee.registers);
    tracee.pc = tracee.registers.rip;
    tracee.sp = tracee.registers.rsp;
    tracee.word_size = tracee.registers.cs == I386_CODE_SEGMENT ? 4 : 8;
    return tracee;
}

bool tracee_is_gone(const struct tracee *tracee)
{
    return tracee->registers.cs == 0;
}

size_t tracee_read(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = {bytes, size};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    struct iovec remote = {(void *)address, size};
    ssize_t count = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    return count < 0 ? 0 : (size_t)count;
}

uint64_t tracee_word(const struct tracee *tracee, uint64_t address)
{
    uint64_t word = 0;
    tracee_read(tracee->tid, address, &word, tracee->word_size);
    return word;
}

static enum instruction_kind kind_of(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return INSTRUCTION_CALL;
    case ZYDIS_MNEMONIC_RET:
        return INSTRUCTION_RETURN;
    case ZYDIS_MNEMONIC_JMP:
        return INSTRUCTION_JUMP;
    case ZYDIS_MNEMONIC_POP:
        return INSTRUCTION_POP;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_INT:
        return INSTRUCTION_SYSTEM_CALL;
    default:
        return INSTRUCTION_OTHER;
    }
}

/* Whether `mov %reg,(%sp); ret` ends just before this address: a return that is an indirect jump.
 */
static bool ends_disguised_jump(const struct tracee *tracee, uint64_t end)
{
    uint8_t code[4] = {0};
    tracee_read(tracee->tid, end - sizeof code, code, sizeof code);
    return code[0] == 0x89 && (code[1] & 0xc7) == 0x04 && code[2] == 0x24 && code[3] == 0xc3;
}

/* A retpoline's call goes to that jump, or to `lea WORD(%sp),%sp; ret`. Neither returns to it. */
static bool calls_retpoline(const struct tracee *tracee, const ZydisDecodedInstruction *call,
                            uint64_t end)
{
    const uint8_t drop[] = {0x8d, 0x64, 0x24, (uint8_t)tracee->word_size, 0xc3};
    uint8_t code[sizeof drop] = {0};
    uint64_t opcode = end + call->raw.imm[0].value.u + (tracee->word_size == 8); /* after REX */
    tracee_read(tracee->tid, opcode, code, sizeof code);
    return call->raw.imm[0].is_relative &&
           (memcmp(code, drop, sizeof drop) == 0 || ends_disguised_jump(tracee, opcode + 4));
}

struct instruction tracee_next_instruction(const struct tracee *tracee)
{
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size = tracee_read(tracee->tid, tracee->pc, code, sizeof code);
    ZydisDecoder decoder;
    if (tracee->word_size == 8)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    else
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
    ZydisDecodedInstruction decoded;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &decoded)))
        return (struct instruction){INSTRUCTION_OTHER, tracee->pc};
    struct instruction next = {kind_of(decoded.mnemonic), tracee->pc + decoded.length};
    if (next.kind == INSTRUCTION_CALL && calls_retpoline(tracee, &decoded, next.end))
        next.kind = INSTRUCTION_OTHER;
    else if (next.kind == INSTRUCTION_RETURN && ends_disguised_jump(tracee, next.end))
        next.kind = INSTRUCTION_JUMP;
    return next;
}

uint64_t tracee_interrupted_pc_slot(const struct tracee *tracee)
{
    /* The kernel passes the ucontext as the third argument; an i386 plain frame has none. */
    if (tracee->word_size == 8)
        return tracee->registers.rdx + offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]);
    uint64_t context = tracee->registers.rcx;
    return context != 0 ? context + I386_UCONTEXT_PC : tracee->sp + I386_PLAIN_FRAME_PC;
}

/* At exec the stack holds the argument count, the arguments, the environment and the auxiliary
 * vector, in this order. */
static uint64_t program_entry(const struct tracee *tracee)
{
    uint64_t word = tracee->word_size;
    uint64_t at = tracee->sp + (tracee_word(tracee, tracee->sp) + 2) * word;
    while (tracee_word(tracee, at) != 0)
        at += word;
    for (at += word; tracee_word(tracee, at) != AT_NULL; at += 2 * word) {
        if (tracee_word(tracee, at) == AT_ENTRY)
            return tracee_word(tracee, at + word);
    }
    errx(EXIT_FAILURE, "process %d has no entry point", tracee->tid);
}

void tracee_run_to_entry(pid_t tid)
{
    struct tracee tracee = tracee_inspect(tid);
    uint64_t entry = program_entry(&tracee);
    uint64_t original = 0;
    tracee_request(PTRACE_PEEKTEXT, tid, entry, (uintptr_t)&original);
    tracee_request(PTRACE_POKETEXT, tid, entry, (original & ~UINT64_C(0xff)) | BREAKPOINT_OPCODE);
    tracee_request(PTRACE_CONT, tid, 0, 0);
    int status;
    if (waitpid(tid, &status, __WALL) != tid || !WIFSTOPPED(status) || status >> 8 != SIGTRAP)
        errx(EXIT_FAILURE, "the program did not reach its entry point; try --with-loader");
    tracee_request(PTRACE_POKETEXT, tid, entry, original);
    tracee_request(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rip), entry);
}
