/*
 * Writes a recording again from its transcript, with call chains in place of its dumps, and with
 * notes. One thread at a time may use it.
 */
#pragma once

#include "perfdata/container.h"
#include "perfdata/transcript.h"

/* Zero it, then call rewriter_open(). */
struct rewriter {
    struct transcript *transcript;
    struct container container;
    bool has_started;
    /* A block is notes, the records that they speak of, and the end of a round. */
    struct packer names, remarks, records;
    struct packer corrections, final_names; /* a note in the making, and whole ones */
    struct packer scratch;
    struct table listed_paths; /* the hashes of those that came with a build id */
    bool has_sample_times;
    uint64_t first_time, last_time;
};

/* The transcript's recording must be open. */
void rewriter_open(struct rewriter *rewriter, struct transcript *transcript, int descriptor);
/* Writes all that is left and frees the rewriter. Returns the errno of a failed write, or 0. */
int rewriter_close(struct rewriter *rewriter);

/* Copies entries up to the next sample, and returns that; NULL if none is waiting. */
const struct entry *rewriter_advance(struct rewriter *rewriter);

/* The chain that the sample was recorded with, and the most entries that it has room for. */
struct words rewriter_recorded_chain(const struct rewriter *rewriter, const struct entry *sample);
size_t rewriter_chain_limit(const struct entry *sample);

/* Writes the sample that rewriter_advance() returned. `chain` is in the host's byte order. */
void rewriter_add_sample(struct rewriter *rewriter, const struct entry *sample, uint64_t time,
                         const uint64_t *chain, size_t count, struct bytes remark);

/* Comes before the first remark that refers to it. */
void rewriter_add_name(struct rewriter *rewriter, const struct stored_name *name);
/* Replaces the name with that id, for readers of the finished file. Comes after all samples. */
void rewriter_correct_name(struct rewriter *rewriter, const struct stored_name *name);

/* Does nothing if the recording itself lists the path. */
void rewriter_add_build_id(struct rewriter *rewriter, const char *path, struct build_id id,
                           bool in_kernel);

/* Writes out what has come from a live pipe. A file's output must not depend on such moments. */
void rewriter_commit(struct rewriter *rewriter);
