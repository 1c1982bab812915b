/* What the outputs need to know about mapped ELF files. */
#pragma once

#include "mappings.h"

#include <stdint.h>

enum {
    BUILD_ID_SIZE = 20
};

struct mapped_image {
    uint8_t build_id[BUILD_ID_SIZE];
    uint8_t build_id_size;        /* 0 if there is none */
    uint64_t load_bias;           /* run-time address minus the address in the file */
    char name[MAPPING_PATH_SIZE]; /* in perf's build-id table */
};

/* Describes an executable mapping. The vdso exists in no file, so it is copied from the process
 * into `cache`, in the layout of perf's build-id cache. */
struct mapped_image mapped_image_describe(pid_t tid, const struct mapping *mapping,
                                          const char *cache);
