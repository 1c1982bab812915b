#include "perfdata/damage.h"

#include <inttypes.h>

void damage_note(struct damage *damage, struct place place, const char *cause)
{
    if (damage->count++ == 0)
        fail(&damage->first, "%s: damaged %s byte %" PRIu64 ": %s", place.file,
             place.compressed ? "inside the compressed record at" : "at", place.offset, cause);
}

void damage_note_early_end(struct damage *damage, struct place place, const char *cause)
{
    if (damage->count++ == 0)
        fail(&damage->first, "%s: ends early at byte %" PRIu64 ": %s", place.file, place.offset,
             cause);
}

void damage_write_report(struct damage *damage)
{
    static const char way_out[] =
        "Everything readable was used; for the rest, copy or record it again";
    if (damage->count > 1)
        fail(&damage->report, "%s (the first of %" PRIu64 " faults). %s", damage->first.message,
             damage->count, way_out);
    else
        fail(&damage->report, "%s. %s", damage->first.message, way_out);
}
