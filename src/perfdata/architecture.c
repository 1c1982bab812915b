#include "perfdata/architecture.h"

#include "base/text.h"

#include <fnmatch.h>

uint16_t architecture_from_name(const char *architecture)
{
    static const struct {
        const char *pattern;
        uint16_t machine;
    } names[] = {
        {"x86*", EM_X86_64},      {"amd64", EM_X86_64},   {"i?86", EM_386},
        {"aarch64*", EM_AARCH64}, {"arm64*", EM_AARCH64}, {"arm*", EM_ARM},
        {"riscv*", EM_RISCV},     {"ppc64*", EM_PPC64},   {"ppc*", EM_PPC},
        {"powerpc*", EM_PPC64},   {"s390*", EM_S390},     {"mips*", EM_MIPS},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (fnmatch(names[i].pattern, architecture, 0) == 0)
            return names[i].machine;
    }
    return EM_NONE;
}

uint16_t architecture_from_register_mask(uint64_t mask)
{
    switch (mask) {
    case 0xff0fff:
    case 0xffffff:
        return EM_X86_64;
    case 0x1ffffffff:
    case 0x4001ffffffff: /* with the SVE vector length */
        return EM_AARCH64;
    case 0xffffffff:
        return EM_RISCV;
    default:
        return EM_NONE;
    }
}

uint16_t architecture_from_sample(const struct sample_record *sample)
{
    enum {
        I386_CS = 10,
        I386_SS = 11,
    };
    if (sample->register_mask != 0xffff || sample->abi == SAMPLE_ABI_NONE)
        return EM_NONE;
    /* The selectors of user code and data on a 32-bit kernel, and on a 64-bit one. */
    uint64_t code = words_get(sample->registers, I386_CS);
    uint64_t data = words_get(sample->registers, I386_SS);
    if ((code == 0x73 && data == 0x7b) || ((code == 0x23 || code == 0x33) && data == 0x2b))
        return EM_386;
    return EM_ARM;
}
