/* What is wrong with a recording. Reading goes on; the first fault is told, and the rest counted.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Where a record lies. One that was compressed has the offset of the record that held it. */
struct place {
    const char *file;
    uint64_t offset;
    bool compressed;
};

struct damage {
    uint64_t count;
    struct error first;
    struct error report;
};

/* Bytes that make no sense, and are skipped. */
void damage_note(struct damage *damage, struct place place, const char *cause);
/* Bytes that are missing from `place` on. */
void damage_note_early_end(struct damage *damage, struct place place, const char *cause);

/* Brings `report` up to date. */
void damage_write_report(struct damage *damage);
