#include "image/host_vdso.h"

#include "base/lines.h"
#include "base/memory.h"

#include <link.h>
#include <sys/auxv.h>

/* The whole file is mapped, and its section headers come last. */
#define VDSO_SIZE(header) ((header)->e_shoff + (size_t)(header)->e_shnum * (header)->e_shentsize)

static struct file_contents copy_of(const void *data, size_t size)
{
    return (struct file_contents){.bytes = {memcpy(allocate(size, 1), data, size), size}};
}

#ifdef __x86_64__

#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    FREE_ADDRESS = 0x20000000,
    ROOM = 32 * PAGE, /* for the vdso and the data pages before it */
};

/*
 * The kernel lets a process that has given up its vdso map the 32-bit one instead. This runs in a
 * child, which may only make system calls. It copies the pages through write(), because some of
 * them cannot be read.
 */
static _Noreturn void swap_vdso_and_write(struct bytes maps, int descriptor)
{
    while (maps.size) {
        struct bytes line = take_line(&maps);
        if (!memmem(line.data, line.size, " [vdso]", 7) &&
            !memmem(line.data, line.size, " [vvar", 6))
            continue;
        char *dash;
        unsigned long start = strtoul((const char *)line.data, &dash, 16);
        syscall(SYS_munmap, start, strtoul(dash + 1, NULL, 16) - start);
    }
    if (syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, (long)FREE_ADDRESS) > 0) {
        for (long offset = 0; offset < ROOM; offset += PAGE)
            syscall(SYS_write, descriptor, FREE_ADDRESS + offset, (long)PAGE);
    }
    syscall(SYS_exit_group, 0);
    __builtin_unreachable();
}

static struct file_contents find_vdso_in(int descriptor)
{
    uint8_t *pages = allocate(ROOM, 1);
    ssize_t size = pread(descriptor, pages, ROOM, 0);
    struct file_contents vdso = {0};
    for (ssize_t offset = 0; offset < size && !vdso.bytes.size; offset += PAGE) {
        const Elf32_Ehdr *header = (const void *)(pages + offset);
        if (memcmp(header, ELFMAG, SELFMAG) == 0 && VDSO_SIZE(header) <= (size_t)(size - offset))
            vdso = copy_of(header, VDSO_SIZE(header));
    }
    free(pages);
    return vdso;
}

static struct file_contents vdso_of_other_word_size(void)
{
    struct file_contents vdso = {0};
    struct file_contents maps;
    if (file_contents_read("/proc/self/maps", &maps))
        return vdso;
    int descriptor = memfd_create("vdso", MFD_CLOEXEC);
    if (descriptor >= 0) {
        pid_t child = fork();
        if (child == 0)
            swap_vdso_and_write(maps.bytes, descriptor);
        if (child > 0)
            waitpid(child, NULL, 0);
        vdso = find_vdso_in(descriptor);
        close(descriptor);
    }
    file_contents_free(&maps);
    return vdso;
}

#else

static struct file_contents vdso_of_other_word_size(void)
{
    return (struct file_contents){0};
}

#endif

struct file_contents host_vdso(bool is_32_bit)
{
    if (is_32_bit != (sizeof(void *) == 4))
        return vdso_of_other_word_size();
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    return header ? copy_of(header, VDSO_SIZE(header)) : (struct file_contents){0};
}
