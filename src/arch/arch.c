#include "arch/arch.h"

#include "arch/aarch64/aarch64.h"
#include "arch/arm/arm.h"
#include "arch/x86/x86.h"
#include "base/memory.h"

static const struct {
    const struct arch *arch;
    const struct arch *narrow; /* what its 32-bit tasks run */
} machines[] = {
    {&arch_x86_64, &arch_i386},
    {&arch_i386, &arch_i386},
    {&arch_aarch64, &arch_arm},
    {&arch_arm, &arch_arm},
};

const struct arch *arch_of_task(uint16_t elf_machine, bool is_32_bit)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        if (machines[i].arch->elf_machine == elf_machine)
            return is_32_bit ? machines[i].narrow : machines[i].arch;
    }
    return NULL;
}

const struct arch *arch_of_machine(uint16_t elf_machine)
{
    return arch_of_task(elf_machine, false);
}
