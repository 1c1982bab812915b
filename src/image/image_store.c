/* Decides which recorded mappings mean the same file, and owns one image for each file. */
#include "base/text.h"
#include "elf/symbol_table.h"
#include "image/debuginfod.h"
#include "image/host.h"
#include "image/image_private.h"
#include "image/verdict.h"

struct image_store {
    struct search_options options;
    atomic_bool servers_silent;
    pthread_mutex_t lock;
    struct interner strings;
    struct interner keys;
    ARRAY(struct image *) images; /* by the id of their key */
    struct image *last_file;
    struct table sightings; /* by interned path */
};

/* What decides whether two identities mean one file. Strings are interned; there is no padding. */
struct image_key {
    const char *path, *hostname, *kernel_release;
    uint64_t device, inode, generation;
    uint64_t length, file_offset; /* of the mapping, where that tells files apart */
    int64_t recorded_at, modified_at;
    uint8_t build_id[BUILD_ID_MAX];
    uint16_t low_addresses, was_replaced;
};

struct image_store *image_store_create(const struct search_options *options)
{
    struct image_store *store = allocate(1, sizeof *store);
    store->options = *options;
    if (options->debuginfod)
        debuginfod_set_default_timeout();
    pthread_mutex_init(&store->lock, NULL);
    return store;
}

static void destroy_image(struct image *image)
{
    for (size_t i = 0; i < SYMBOL_SOURCE_COUNT; i++)
        symbol_table_destroy(image->symbols[i].table);
    for (size_t i = 0; i < ROLE_COUNT; i++)
        free(image->logs[i]);
    ARRAY_FOREACH(file, &image->files)
        elf_file_close(*file);
    elf_file_close(image->mini_debug_info.file);
    array_free(&image->files);
    interner_free(&image->tidied_names);
    pthread_mutex_destroy(&image->lock);
    free(image->container_root);
    free(image);
}

void image_store_destroy(struct image_store *store)
{
    if (!store)
        return;
    ARRAY_FOREACH(image, &store->images)
        destroy_image(*image);
    array_free(&store->images);
    TABLE_FOREACH(slot, &store->sightings)
        free(slot->pointer);
    table_free(&store->sightings);
    interner_free(&store->keys);
    interner_free(&store->strings);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

static const char *keep_file_path(struct image_store *store, const char *path)
{
    size_t length = length_without_suffix(path, DELETED_SUFFIX);
    return interner_keep(&store->strings, path, length);
}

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
static struct file_status status_at(struct table *sightings, const char *path,
                                    const struct image_identity *identity)
{
    if (!identity->mapped_by)
        return (struct file_status){0};
    struct table_slot *slot = table_find_or_add(sightings, (uintptr_t)path);
    if (!slot->pointer)
        slot->pointer = allocate(1, sizeof(struct sighting));
    struct sighting *sighting = slot->pointer;
    /* A date far in the future is that of a mapping from an earlier boot. */
    if (!sighting->date || (sighting->date < identity->mapped_by &&
                            identity->mapped_by < host_date() + LARGEST_DATING_ERROR))
        *sighting = look_at(path, identity);
    return sighting->status;
}

/* The key omits offset and length, since all mappings of one file must share one image. */
static struct image_key key_of(struct image_store *store, const struct image_identity *identity,
                               int64_t modified_at, enum replacement replacement)
{
    bool is_vdso_identity = strcmp(identity->path, VDSO_PATH) == 0;
    struct image_key key = {
        .path = interner_keep_string(&store->strings, identity->path),
        .low_addresses = identity->low_addresses && is_vdso_identity,
    };
    if (identity->build_id.size) {
        memcpy(key.build_id, identity->build_id.bytes, sizeof key.build_id);
        return key;
    }
    if (is_vdso_identity)
        memcpy(key.build_id, identity->kernel_build_id.bytes, sizeof key.build_id);
    key.hostname = interner_keep_string(&store->strings, identity->origin->hostname);
    key.kernel_release = interner_keep_string(&store->strings, identity->origin->kernel_release);
    key.recorded_at = identity->origin->recorded_at;
    key.device = identity->device;
    key.inode = identity->inode;
    key.generation = identity->generation;
    key.modified_at = modified_at;
    key.was_replaced = replacement != NOT_REPLACED;
    return key;
}

static struct image *create_image(struct image_store *store, const struct image_identity *identity)
{
    struct image *image = allocate(1, sizeof *image);
    pthread_mutex_init(&image->lock, NULL);
    image->options = &store->options;
    image->servers_silent = &store->servers_silent;
    image->predecessor = store->last_file;
    image->origin = *identity->origin;
    image->origin.hostname = interner_keep_string(&store->strings, identity->origin->hostname);
    image->origin.kernel_release =
        interner_keep_string(&store->strings, identity->origin->kernel_release);
    image->identity = *identity;
    image->identity.origin = &image->origin;
    image->identity.path = interner_keep_string(&store->strings, identity->path);
    image->file_path = keep_file_path(store, identity->path);
    return image;
}

static struct image *find_or_create(struct image_store *store, const struct image_key *key,
                                    const struct image_identity *identity)
{
    uint32_t id = intern(&store->keys, key, sizeof *key);
    if (id == store->images.count)
        array_push(&store->images, create_image(store, identity));
    return store->images.items[id];
}

/* perf lists one build id for each path, even if several builds ran there in turn. */
static bool may_be_two_builds(const struct image_identity *a, const struct image_identity *b)
{
    return a->inode && b->inode && (a->inode != b->inode || a->generation != b->generation) &&
           !a->maybe_partial && !b->maybe_partial && a->length != b->length;
}

/* One archive may hold several libraries. The file is opened only where that is in question. */
static bool may_be_other_member(struct image *image, const struct image_identity *mapping)
{
    const struct image_identity *first = &image->identity;
    if (mapping->build_id.size || mapping->file_offset == first->file_offset ||
        mapping->file_offset - first->file_offset < first->length)
        return false;
    const struct elf_file *file = image_binary(image);
    uint64_t address;
    return file ? file->start && !image_address_of_offset(image, mapping->file_offset, &address)
                : image->state != IMAGE_MISSING;
}

struct image *image_store_get(struct image_store *store, const struct image_identity *recorded)
{
    struct origin origin = recorded->origin ? *recorded->origin : (struct origin){0};
    struct image_identity identity = *recorded;
    identity.origin = &origin;
    pthread_mutex_lock(&store->lock);
    struct file_facts at_path = {
        .status = status_at(&store->sightings, keep_file_path(store, identity.path), &identity)};
    enum replacement replacement = judge_file(&identity, &at_path).replacement;
    if (replacement == REPLACED_DURING_RECORDING)
        identity.build_id = (struct build_id){0};
    struct image_key key = key_of(store, &identity, at_path.status.modified_at, replacement);
    struct image *image = find_or_create(store, &key, &identity);
    if (may_be_two_builds(&image->identity, &identity)) {
        key.length = identity.length;
        image = find_or_create(store, &key, &identity);
    }
    if (may_be_other_member(image, &identity)) {
        key.file_offset = identity.file_offset;
        image = find_or_create(store, &key, &identity);
    }
    if (!is_vdso(image) && (identity.inode || identity.build_id.size))
        store->last_file = image;
    pthread_mutex_unlock(&store->lock);
    return image;
}
