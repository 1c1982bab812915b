/*
 * One ELF file of any class, byte order and machine, held in read-only memory with no descriptor
 * left open. Its headers are checked once: every `struct bytes` here lies within the file. Every
 * function is thread-safe, and what they return lives as long as the file.
 */
#pragma once

#include "base/array.h"
#include "base/build_id.h"
#include "base/file_contents.h"
#include "base/once.h"

#define NOT_ELF "not an ELF file"

struct elf_section {
    const char *name;
    uint32_t type, link;
    uint64_t flags, address;
    uint64_t size;       /* as the header has it, even where a debug file leaves the bytes out */
    struct bytes stored; /* perhaps compressed; empty if the file does not hold them all */

    /* Private to elf_section_bytes(). */
    struct once unpacking;
    uint8_t *unpacked;
    size_t unpacked_size;
};

/* A PT_LOAD. */
struct elf_segment {
    uint64_t offset; /* in `contents`, as a mapping counts it */
    uint64_t address, memory_size;
    struct bytes stored;
    bool executable, writable;
};

/* All fields are read-only. */
struct elf_file {
    char *path;
    struct file_contents contents;
    size_t start; /* of its ELF header in `contents`; not 0 in an archive */
    uint16_t type, machine;
    uint8_t word_size; /* 4 or 8 */
    bool swapped;      /* its byte order is not the host's */
    bool cut_short;    /* a segment runs past the end of the file */
    uint64_t entry;
    struct build_id build_id;
    struct bytes whole_build_id; /* may be longer than perf can store */
    struct bytes dynamic;        /* PT_DYNAMIC */
    ARRAY(struct elf_segment) segments;
    /* By index. A file without section headers gets those that its program headers reveal. */
    ARRAY(struct elf_section) sections;
};

/* NULL, with `problem` set to a static text, if it is not a readable ELF file. */
struct elf_file *elf_file_open(const char *path, const char **problem);
/*
 * Likewise for bytes at hand, which it takes over even on failure; `path` is only a label. If they
 * are an archive, such as an APK, the result is the member that was mapped at `offset`.
 */
struct elf_file *elf_file_mapped_at(struct file_contents contents, uint64_t offset,
                                    const char *path, const char **problem);
void elf_file_close(struct elf_file *file);

/* The first section of that name that has bytes, or NULL. ".debug_x" finds ".zdebug_x" too. */
struct elf_section *elf_file_find_section(const struct elf_file *file, const char *name);

bool elf_section_is_compressed(const struct elf_section *section);

/*
 * A section's bytes, decompressed on first use (zlib in both styles, zstd); different sections are
 * decompressed concurrently. Empty if `section` is NULL or damaged.
 */
struct bytes elf_section_bytes(const struct elf_file *file, struct elf_section *section);

/* The two above in one step. */
struct region elf_file_section(const struct elf_file *file, const char *name);

/* False for a debug file, which keeps the binary's headers without their bytes. */
bool elf_file_has_code(const struct elf_file *file);

/* The segment whose stored bytes hold `address`, or NULL. */
const struct elf_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address);

/* The stored bytes from `address` to the end of its segment; empty if there are none. */
struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address);

/* The executable section that holds `address`, or NULL. */
const struct elf_section *elf_file_code_section_at(const struct elf_file *file, uint64_t address);

/* The value of a DT_* entry; 0 if there is none. */
uint64_t elf_file_dynamic_value(const struct elf_file *file, uint64_t tag);

/* The GNU build id in a run of notes; empty if there is none. */
struct bytes elf_build_id_in_notes(struct bytes bytes, uint64_t alignment, bool swapped);

static inline struct region elf_segment_region(const struct elf_segment *segment)
{
    return (struct region){segment->stored.data, segment->stored.size, segment->address};
}

/* Cuts a string table back to its last NUL, so that every string in it ends. */
static inline struct bytes elf_string_table(struct bytes bytes)
{
    const uint8_t *last = bytes.size ? memrchr(bytes.data, 0, bytes.size) : NULL;
    return (struct bytes){bytes.data, last ? (size_t)(last - bytes.data) + 1 : 0};
}

/* `table` came from elf_string_table(). "" if the offset lies outside it. */
static inline const char *elf_string_at(struct bytes table, uint64_t offset)
{
    return offset < table.size ? (const char *)table.data + offset : "";
}
