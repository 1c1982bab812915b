/* A whole regular file in read-only memory. No descriptor stays open. All zeroes is empty. */
#pragma once

#include "base/bytes.h"

/* What the file system says of a file. */
struct file_status {
    uint64_t device, inode;
    uint64_t generation; /* 0 when unknown */
    int64_t modified_at; /* ns since 1970 */
};

struct file_contents {
    struct bytes bytes;
    bool is_mapped; /* else the bytes came from malloc() */
    struct file_status status;
};

/* Returns 0 or an errno value. Never opens a FIFO or a device: they give ENODEV. */
int file_contents_load(const char *path, struct file_contents *contents);
void file_contents_free(struct file_contents *contents);

/* A static text for what file_contents_load() returned. */
const char *file_problem(int error_number);

/* Stops the pages of `part` from counting as resident. They stay readable. */
void file_contents_evict(const struct file_contents *contents, struct bytes part);
