/* The inside of an image, shared by the files of this folder only. */
#pragma once

#include "base/interner.h"
#include "elf/elf_file.h"
#include "elf/go_functions.h"
#include "image/image.h"

/* What a search is for. */
enum role {
    ROLE_BINARY,
    ROLE_SYMBOLS,
    ROLE_DWARF,
    ROLE_ALT,
    ROLE_DWP,
    ROLE_DWO,
    ROLE_COUNT,
};

/* In the order that they are asked. */
enum symbol_source {
    SYMBOLS_OF_BINARY,
    SYMBOLS_OF_DEBUG_FILE,
    SYMBOLS_OF_MINI_DEBUG_INFO,
    SYMBOLS_DYNAMIC,
    SYMBOL_SOURCE_COUNT,
};

struct lazy_file {
    struct once once;
    struct elf_file *file; /* NULL if there is none */
};

struct lazy_symbols {
    struct once once;
    struct symbol_table *table; /* NULL if there is none */
};

struct image {
    const struct search_options *options;
    atomic_bool *servers_silent;    /* the store's: a debuginfod request has timed out */
    struct image_identity identity; /* its strings belong to the store */
    struct origin origin;
    const char *file_path; /* the recorded path without " (deleted)" */

    struct image *predecessor; /* the file that was asked for last before this one, or NULL */

    struct lazy_file binary;
    /* These three are set along with the binary. */
    enum image_state state;
    struct image_header header;
    char *container_root; /* "/proc/PID/root" while the process lives under another root */

    struct lazy_file dwarf, alt, mini_debug_info;
    struct lazy_symbols symbols[SYMBOL_SOURCE_COUNT];
    struct lazy_go_table {
        struct once once;
        struct go_table table;
    } go;

    pthread_mutex_t lock;           /* guards what follows */
    ARRAY(struct elf_file *) files; /* every file that a search accepted */
    char *logs[ROLE_COUNT];
    struct interner tidied_names;
};

static inline bool is_vdso(const struct image *image)
{
    return strcmp(image->identity.path, VDSO_PATH) == 0;
}

/* The following need a usable image, and return NULL if the build has no such file. */

/* Searches anew for a file other than the binary with a .symtab. */
struct elf_file *image_find_symbol_file(struct image *image);
/* The file that is packed in the binary's .gnu_debugdata. */
struct elf_file *image_mini_debug_info(struct image *image);
