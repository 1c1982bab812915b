/* Decides whether a file is the one that was mapped. It reads nothing: callers gather the facts. */
#pragma once

#include "base/file_contents.h"
#include "base/numbers.h"
#include "image/image.h"

/* How much later than the truth a mapping's date is expected to be. */
#define LARGEST_DATING_ERROR (60 * NANOSECONDS_PER_SECOND)

struct file_facts {
    struct file_status status;
    struct build_id build_id;
    bool is_32_bit;
    bool fits_layout; /* a loader could have made the recorded mapping from its segments */
    /* These count only if no build id was recorded. */
    bool needs_recorded_inode;  /* the place where it was found does not vouch for it */
    bool is_original;           /* by its place, it is the mapped file itself and not a copy */
    bool was_installed_before;  /* perf cached this build from this path before it was mapped */
    bool differs_from_original; /* which is still intact at the recorded path */
};

/* perf reads build ids by path when it ends, so a file replaced before then gets the wrong id. */
enum replacement {
    NOT_REPLACED,
    REPLACED_AFTER_RECORDING,
    REPLACED_DURING_RECORDING,
};

struct verdict {
    const char *objection; /* static text; NULL if the file may be used */
    bool has_other_build_id;
    enum replacement replacement; /* for the file at the recorded path; needs only its status */
};

/* The mapping must have an origin. */
struct verdict judge_file(const struct image_identity *mapping, const struct file_facts *file);

/*
 * The kernel and stat() disagree about the device on btrfs and overlayfs, and the latter also
 * puts its layer's number in the inode's high bits.
 */
static inline bool has_recorded_inode(const struct image_identity *identity,
                                      const struct file_status *status)
{
    return identity->inode && (uint32_t)identity->inode == (uint32_t)status->inode;
}

static inline bool may_be_from_the_recording(const struct file_status *status,
                                             const struct image_identity *identity)
{
    return status->modified_at > identity->mapped_by - LARGEST_DATING_ERROR &&
           status->modified_at <= identity->recording_ended_by;
}
