/*
 * Writes the frame of a perf.data around its records: the header, the events and the features. A
 * regular file gets file mode, and is valid after each commit, after a failed one, and if the
 * program dies during one. Anything else gets pipe mode.
 */
#pragma once

#include "base/build_id.h"
#include "perfdata/packer.h"

/* Zero it, then call container_open(). */
struct container {
    int descriptor;
    bool is_pipe;
    int problem;           /* errno of the write that failed, after which nothing is written */
    struct packer records; /* whole ones, to be committed; the owner appends to them */

    struct packer events; /* each is an attr's size, its ids' size, and both; until they are out */
    size_t attr_size;     /* the largest */
    uint64_t attrs_start, data_start, data_end; /* 0 before the first commit */
    struct packer features[FEATURE_LIMIT];
    bool has_feature[FEATURE_LIMIT];
    struct packer trailer; /* the features, as last written */
};

void container_open(struct container *container, int descriptor, bool swapped);
void container_close(struct container *container);

void container_add_event(struct container *container, struct bytes attr, struct bytes ids);
/* Build ids add to those before. Any other feature replaces its earlier content. */
void container_add_feature(struct container *container, enum feature feature, struct bytes content);
/* `mode` is PERF_RECORD_MISC_USER or PERF_RECORD_MISC_KERNEL. */
void container_add_build_id(struct container *container, const char *path, struct build_id id,
                            uint16_t mode);

/* Whether so many records wait that writing the features again costs little beside them. */
bool container_is_due(const struct container *container);
/* False if this or an earlier write failed. */
bool container_commit(struct container *container);
