/*
 * What a recording says about itself: its events and their names, the machine, and build ids. File
 * mode keeps this in the header's sections, and pipe mode in records among the rest.
 */
#pragma once

#include "base/interner.h"
#include "perfdata/events.h"
#include "perfdata/info.h"
#include "perfdata/notes.h"
#include "perfdata/record.h"
#include "perfdata/tracepoints.h"
#include "perfdata/transcript.h"

/* All zeroes is empty. */
struct metadata {
    struct recording_info info; /* its events run parallel to events.attrs */
    struct events events;
    struct notes notes;
    struct transcript *transcript; /* NULL unless the recording is being copied */
    bool has_stated_machine;
    bool expects_ring_files;
    ARRAY(const char *) stated_names; /* by event; a pipe may bring them before the events */
    struct tracepoints tracepoints;
    struct interner strings;
    ARRAY(struct build_id) build_ids;
    struct table build_id_by_path; /* the path's 64-bit hash to the index + 1 */
};

/* These three return what is wrong with their input, or NULL. */
const char *metadata_add_event(struct metadata *metadata, struct cursor attr, struct cursor ids);
const char *metadata_add_feature(struct metadata *metadata, uint64_t feature,
                                 struct cursor content);
/* Ignores records that say nothing about the recording. */
const char *metadata_add_record(struct metadata *metadata, const struct raw_record *record);

/* Steps through a table of build ids. False at its end, or with `table` failed. */
bool take_build_id_entry(struct cursor *table, struct raw_record *entry);

struct build_id metadata_build_id(const struct metadata *metadata, const char *path);
void metadata_free(struct metadata *metadata);
