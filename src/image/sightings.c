#include "image/sightings.h"

#include "image/host.h"
#include "image/verdict.h"

struct sighting {
    int64_t date;
    struct file_status status; /* all zeroes if no regular file was there */
};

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

/* A path is checked again only for a mapping made since the last check, as in a live pipe. */
struct file_status status_at(struct sightings *sightings, const char *path,
                             const struct image_identity *identity)
{
    if (!identity->mapped_by)
        return (struct file_status){0};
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

void sightings_free(struct sightings *sightings)
{
    for (size_t i = 0; i < sightings->by_path.capacity; i++)
        free(sightings->by_path.slots[i].pointer);
    table_free(&sightings->by_path);
}
