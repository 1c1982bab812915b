// Rewrites the subject's code in memory before main, as tracers and live patchers do.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

unsigned long first_twin(unsigned long value);
unsigned long second_twin(unsigned long value);

static const uint8_t CALL = 0xe8, JUMP = 0xe9;
static const uintptr_t PAGE_SIZE = 4096;

static void write_branch(uint8_t opcode, uintptr_t place, uintptr_t target)
{
    void *pages = reinterpret_cast<void *>(place & -PAGE_SIZE);
    if (mprotect(pages, place % PAGE_SIZE + 5, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        abort();
    uint8_t *code = reinterpret_cast<uint8_t *>(place);
    int32_t distance = static_cast<int32_t>(target - place - 5);
    code[0] = opcode;
    memcpy(code + 1, &distance, sizeof distance);
}

static unsigned long replacement(unsigned long value)
{
    for (volatile int i = 0; i < 50; i = i + 1)
        value += i;
    return value;
}

// Keeps the argument of the function that it is called from.
static unsigned long trace(unsigned long value)
{
    replacement(value);
    asm volatile("" : : "D"(value));
    return value;
}

__attribute__((constructor)) static void patch()
{
    write_branch(JUMP, reinterpret_cast<uintptr_t>(second_twin),
                 reinterpret_cast<uintptr_t>(replacement));
    const uint8_t *entry = reinterpret_cast<const uint8_t *>(first_twin);
    if (*entry == 0x90 || *entry == 0x0f) // no-ops, left for a tracer
        write_branch(CALL, reinterpret_cast<uintptr_t>(entry), reinterpret_cast<uintptr_t>(trace));
}
