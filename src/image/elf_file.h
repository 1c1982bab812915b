/*
 * One ELF file of any class, byte order and machine, held in read-only memory with no descriptor
 * left open. Its headers are checked once: every `struct bytes` here lies within the file. Every
 * function is thread-safe, and what they return lives as long as the file.
 */
#pragma once

#include "base/array.h"
#include "base/build_id.h"
#include "image/file_contents.h"

#include <pthread.h>

struct elf_section {
    const char *name;
    uint32_t type, link;
    uint64_t flags, address;
    uint64_t size;       /* as the header has it, even where a debug file leaves the bytes out */
    struct bytes stored; /* perhaps compressed; empty if the file does not hold them all */

    /* Private to elf_section_bytes(). */
    pthread_mutex_t lock;
    bool unpack_tried;
    uint8_t *unpacked;
    size_t unpacked_size;
};

/* A PT_LOAD. */
struct elf_segment {
    uint64_t offset, address, memory_size;
    struct bytes stored;
    bool executable, writable;
};

/* All fields are read-only. */
struct elf_file {
    char *path;
    struct file_contents contents;
    uint16_t type, machine;
    uint8_t word_size; /* 4 or 8 */
    bool swapped;      /* its byte order is not the host's */
    bool cut_short;    /* a segment runs past the end of the file */
    uint64_t entry;
    struct build_id build_id;
    ARRAY(struct elf_segment) segments;
    /* By index. A file without section headers gets those that its program headers reveal. */
    ARRAY(struct elf_section) sections;
};

/* NULL, with `problem` set to a static text, if it is not a readable ELF file. */
struct elf_file *elf_file_open(const char *path, const char **problem);
/* Likewise for bytes at hand. Takes `contents` over, even on failure; `path` is only a label. */
struct elf_file *elf_file_from(struct file_contents contents, const char *path,
                               const char **problem);
void elf_file_close(struct elf_file *file);

/* The first section of that name that has bytes, or NULL. ".debug_x" finds ".zdebug_x" too. */
struct elf_section *elf_file_find_section(const struct elf_file *file, const char *name);

/*
 * A section's bytes, decompressed on first use (zlib in both styles, zstd); different sections are
 * decompressed concurrently. Empty if `section` is NULL or damaged.
 */
struct bytes elf_section_bytes(const struct elf_file *file, struct elf_section *section);

/* The two above in one step. */
struct region elf_file_section(const struct elf_file *file, const char *name);

/* The segment whose stored bytes hold `address`, or NULL. */
const struct elf_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address);

/* The stored bytes from `address` to the end of its segment; empty if there are none. */
struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address);

/* The executable section that holds `address`, or NULL. */
const struct elf_section *elf_file_code_section_at(const struct elf_file *file, uint64_t address);
