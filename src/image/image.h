/*
 * One build of one ELF file: the binary and whatever debug files belong to it, found and checked
 * against what the recording says. Nothing is read until it is asked for, and failures are
 * remembered. Every function is thread-safe. What they return lives as long as the store.
 *
 * An "address" is a virtual address as the file's own headers count them.
 */
#pragma once

#include "base/build_id.h"
#include "base/memory.h"
#include "elf/code_symbol.h"

struct image;
struct image_store;

/* Where files are looked for. The strings must outlive the store. */
struct search_options {
    const char *symfs;       /* NULL: the host's root */
    const char *buildid_dir; /* NULL: perf's default */
    const char *const *debug_dirs;
    size_t debug_dir_count;
    const char *kallsyms, *vmlinux; /* NULL unless given */
    bool debuginfod;
    bool reads_processes; /* the input is being recorded now, so JIT code is still in memory */
};

/* The kernel adds it to the path of a mapped file that was unlinked. */
#define DELETED_SUFFIX " (deleted)"

/* What a recording says of the machine that it was made on. */
struct origin {
    const char *hostname, *kernel_release; /* NULL when not recorded */
    int64_t recorded_at;    /* when the recording ended, in ns since 1970; 0 when unknown */
    int64_t host_booted_by; /* see host.h; 0 unless the machine is this one */
    uint64_t clock_date, clock_time; /* one moment by both; 0 unless perf record -k chose a clock */
};

#define VDSO_PATH "[vdso]"

/* What a recording says of a mapped file. */
struct image_identity {
    const char *path;
    struct build_id build_id;
    uint64_t device, inode, generation; /* 0 when unknown */
    uint64_t file_offset, length;       /* of an executable mapping */
    bool maybe_partial;                 /* that mapping need not be a whole segment */
    bool low_addresses;                 /* it lies below 4 GiB: tells a 32-bit vdso */
    int32_t pid;                        /* a process that mapped it */
    struct build_id kernel_build_id;    /* tells which vdso; may be unknown */
    /* Bounds in ns since 1970; 0 when unknown, or when the file's own date would say nothing. */
    int64_t mapped_by, recording_ended_by;
    const struct origin *origin;
};

/* `perf inject --jit` makes up mappings that start at the code itself, and writes their files. */
static inline bool is_injected(const struct image_identity *mapping)
{
    return mapping->file_offset % SMALLEST_PAGE != 0;
}

enum image_state {
    IMAGE_USABLE,
    IMAGE_MISSING,
    IMAGE_MISMATCH, /* only other builds were found */
    IMAGE_BROKEN,   /* found, but not a readable ELF file */
};

struct image_header {
    uint16_t elf_machine;
    uint64_t entry;           /* 0 when it has none */
    struct build_id build_id; /* the file's own */
    const char *found_at;
    bool is_unproven; /* a copy that only its layout ties to the recording */
};

struct image_store *image_store_create(const struct search_options *options);
void image_store_destroy(struct image_store *store);

/* Seldom reads a file. Identities that must mean the same file give the same image, across
 * recordings too. */
struct image *image_store_get(struct image_store *store, const struct image_identity *recorded);

/* Finds and checks the file on first use. The functions below find nothing unless it is usable. */
enum image_state image_open(struct image *image);
const struct image_header *image_header(struct image *image);
/* The file that was mapped, or a copy of it. */
struct elf_file *image_binary(struct image *image);

/* The file's own build id, or if it is not usable the recorded one. */
struct build_id image_build_id(struct image *image);

/* Through the PT_LOAD that holds the offset; an executable one wins a shared page. */
bool image_address_of_offset(struct image *image, uint64_t file_offset, uint64_t *address);

/* The file-backed, never-written segment that holds `address`; absent if there is none. */
struct region image_read_only_segment(struct image *image, uint64_t address, bool *executable);

/*
 * A section of the binary, decompressed; a ".debug_*" section may come from the debug file.
 * ".eh_frame_hdr", ".eh_frame" and ".ARM.exidx" are found without section headers too.
 */
struct region image_section(struct image *image, const char *name);

/* The function that covers `address`, from the best symbol table of the build. */
bool image_symbol_at(struct image *image, uint64_t address, struct code_symbol *symbol);

/* As go_frame_size_at(). False in any other program. */
bool image_go_frame_size_at(struct image *image, uint64_t address, uint32_t *size);

/* Whether the binary has been overwritten since it was opened, as can happen under a live pipe. */
bool image_was_overwritten(struct image *image);

/* Stops the image's mapped pages from counting as resident. Everything stays readable. */
void image_evict(struct image *image);

/* The paths tried so far, each with the reason it was not used, one to a line. Caller frees. */
char *image_search_log(struct image *image);
