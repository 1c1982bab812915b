#include "image/host_vdso.h"

#include "base/memory.h"

#include <link.h>
#include <sys/auxv.h>

struct file_contents host_vdso(bool is_32_bit)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header || is_32_bit != (sizeof(void *) == 4))
        return (struct file_contents){0};
    /* The whole file is mapped, and its section headers come last. */
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return (struct file_contents){.bytes = {memcpy(allocate(size, 1), header, size), size}};
}
