#include "images.h"

#include "tracee.h"

#include <elfutils/libdwelf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_VDSO_BYTES = 64 * 1024
};

static void read_elf(struct mapped_image *image, Elf *elf, const struct mapping *mapping)
{
    const void *build_id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);
    if (size > 0) {
        image->build_id_size = size < BUILD_ID_SIZE ? (uint8_t)size : BUILD_ID_SIZE;
        memcpy(image->build_id, build_id, image->build_id_size);
    }
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment) != NULL; i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
            image->load_bias =
                mapping->start - mapping->offset + segment.p_offset - segment.p_vaddr;
    }
}

static void make_parent_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            err(EXIT_FAILURE, "%s", path);
        *slash = '/';
    }
}

static void add_to_cache(const struct mapped_image *image, const char *cache, const char *bytes,
                         size_t size)
{
    char hex[2 * BUILD_ID_SIZE + 1] = "";
    for (size_t i = 0; i < image->build_id_size; i++)
        snprintf(hex + 2 * i, sizeof hex - 2 * i, "%02x", image->build_id[i]);

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s/vdso", cache, image->name, hex);
    make_parent_folders(path);
    FILE *file = fopen(path, "we");
    if (file == NULL || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        err(EXIT_FAILURE, "%s", path);

    char target[PATH_MAX];
    snprintf(target, sizeof target, "../../%s/%s", image->name, hex);
    snprintf(path, sizeof path, "%s/.build-id/%.2s/%s", cache, hex, hex + 2);
    make_parent_folders(path);
    if (symlink(target, path) != 0 && errno != EEXIST)
        err(EXIT_FAILURE, "%s", path);
}

static void describe_vdso(struct mapped_image *image, pid_t tid, const struct mapping *mapping,
                          const char *cache)
{
    _Alignas(Elf64_Ehdr) char bytes[MOST_VDSO_BYTES];
    size_t size = mapping->end - mapping->start;
    if (size > sizeof bytes || tracee_read(tid, mapping->start, bytes, size) != size)
        errx(EXIT_FAILURE, "cannot read the vdso of thread %d", tid);
    Elf *elf = elf_memory(bytes, size);
    read_elf(image, elf, mapping);
    if (gelf_getclass(elf) == ELFCLASS32)
        snprintf(image->name, sizeof image->name, "[vdso32]");
    elf_end(elf);
    if (image->build_id_size > 0)
        add_to_cache(image, cache, bytes, size);
}

static void describe_file(struct mapped_image *image, const struct mapping *mapping)
{
    int file = open(mapping->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return; /* anonymous or deleted code */
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    read_elf(image, elf, mapping);
    elf_end(elf);
    close(file);
}

struct mapped_image mapped_image_describe(pid_t tid, const struct mapping *mapping,
                                          const char *cache)
{
    struct mapped_image image = {0};
    memcpy(image.name, mapping->path, sizeof image.name);
    elf_version(EV_CURRENT);
    if (strcmp(mapping->path, "[vdso]") == 0)
        describe_vdso(&image, tid, mapping, cache);
    else if (mapping->inode != 0)
        describe_file(&image, mapping);
    return image;
}
