#include "image/replacement.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "image/host.h"

/* How much later than the truth a mapping's date is expected to be. */
#define LARGEST_DATING_ERROR (60 * NANOSECONDS_PER_SECOND)

struct sighting {
    int64_t date;
    struct file_status status; /* all zeroes if no regular file was there */
};

static bool may_be_from_the_recording(const struct file_status *status,
                                      const struct image_identity *identity)
{
    return status->modified_at > identity->mapped_by - LARGEST_DATING_ERROR &&
           status->modified_at <= identity->recording_ended_by;
}

static struct sighting look_at(const char *path, const struct image_identity *identity)
{
    struct sighting sighting = {.date = host_date()};
    struct file_contents contents;
    if (file_status_of(path, &sighting.status)) {
        sighting.status = (struct file_status){0};
    } else if (may_be_from_the_recording(&sighting.status, identity) &&
               file_contents_load(path, &contents) == 0) {
        sighting.status = contents.status; /* with its generation */
        file_contents_free(&contents);
    }
    return sighting;
}

/* One look serves for all mappings but those of a recording that is still going on. */
static struct file_status status_at(struct sightings *sightings, const char *path,
                                    const struct image_identity *identity)
{
    struct table_slot *slot = table_find_or_add(&sightings->by_path, (uintptr_t)path);
    if (!slot->pointer)
        slot->pointer = allocate(1, sizeof(struct sighting));
    struct sighting *sighting = slot->pointer;
    /* A date far in the future is that of a mapping from an earlier boot. */
    if (!sighting->date || (sighting->date < identity->mapped_by &&
                            identity->mapped_by < host_date() + LARGEST_DATING_ERROR))
        *sighting = look_at(path, identity);
    return sighting->status;
}

static bool is_another_inode(const struct file_status *status,
                             const struct image_identity *identity)
{
    return status->device == identity->device &&
           (status->inode != identity->inode || (status->generation && identity->generation &&
                                                 status->generation != identity->generation));
}

struct replacement find_replacement(struct sightings *sightings, const char *path,
                                    const struct image_identity *identity)
{
    if (!identity->mapped_by)
        return (struct replacement){0};
    struct file_status status = status_at(sightings, path, identity);
    bool is_newer = status.modified_at > identity->mapped_by;
    bool during_recording = may_be_from_the_recording(&status, identity) &&
                            (is_newer || is_another_inode(&status, identity));
    return (struct replacement){status.modified_at, is_newer || during_recording, during_recording};
}

void sightings_free(struct sightings *sightings)
{
    for (size_t i = 0; i < sightings->by_path.capacity; i++)
        free(sightings->by_path.slots[i].pointer);
    table_free(&sightings->by_path);
}
