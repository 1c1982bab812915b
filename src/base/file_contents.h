/* A whole regular file in read-only memory. No descriptor stays open. All zeroes is empty. */
#pragma once

#include "base/bytes.h"

/* What the file system says of a file. */
struct file_status {
    uint64_t device, inode;
    uint64_t size;
    uint64_t generation; /* 0 when unknown */
    int64_t modified_at; /* ns since 1970 */
};

struct file_contents {
    struct bytes bytes;
    bool is_mapped; /* else the bytes came from malloc() */
    struct file_status status;
};

/*
 * Returns 0 for a regular file, else an errno value: EISDIR for a folder and ENODEV for a FIFO or
 * a device, whose status is filled in all the same. The generation is left unknown.
 */
int file_status_of(const char *path, struct file_status *status);

static inline bool is_same_file(const struct file_status *a, const struct file_status *b)
{
    return a->inode && a->inode == b->inode && a->device == b->device;
}

/* Returns 0 or an errno value, as above. Opens nothing but regular files. */
int file_contents_load(const char *path, struct file_contents *contents);
/* For a pipe or a /proc file, whose size is not known: reads to its end, and adds a NUL. */
int file_contents_read(const char *path, struct file_contents *contents);
void file_contents_free(struct file_contents *contents);

/* A static text for what file_contents_load() returned. */
const char *file_problem(int error_number);

/* Stops the pages of `part` from counting as resident. They stay readable. */
void file_contents_evict(const struct file_contents *contents, struct bytes part);
