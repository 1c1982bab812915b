#include "image/image.h"

#include "base/text.h"
#include "elf/symbol_table.h"
#include "image/debug_files.h"
#include "image/debuginfod.h"
#include "image/evidence.h"
#include "image/find_binary.h"
#include "image/image_private.h"
#include "image/replacement.h"

struct image_store {
    struct search_options options;
    atomic_bool servers_silent;
    pthread_mutex_t lock;
    struct interner strings;
    struct interner keys;
    ARRAY(struct image *) images; /* by the id of their key */
    struct image *last_file;
    struct sightings sightings;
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
    for (size_t i = 0; i < image->files.count; i++)
        elf_file_close(image->files.items[i]);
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
    for (size_t i = 0; i < store->images.count; i++)
        destroy_image(store->images.items[i]);
    array_free(&store->images);
    sightings_free(&store->sightings);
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

/* The layout is left out: one file is mapped in several pieces, and the first speaks for all. */
static struct image_key key_of(struct image_store *store, const struct image_identity *identity,
                               const struct origin *origin, struct replacement replacement)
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
    key.hostname = interner_keep_string(&store->strings, origin->hostname);
    key.kernel_release = interner_keep_string(&store->strings, origin->kernel_release);
    key.recorded_at = origin->recorded_at;
    key.device = identity->device;
    key.inode = identity->inode;
    key.generation = identity->generation;
    key.modified_at = replacement.modified_at;
    key.was_replaced = replacement.after_mapping;
    return key;
}

static struct image *create_image(struct image_store *store, const struct image_identity *identity,
                                  const struct origin *origin)
{
    struct image *image = allocate(1, sizeof *image);
    pthread_mutex_init(&image->lock, NULL);
    image->options = &store->options;
    image->servers_silent = &store->servers_silent;
    image->predecessor = store->last_file;
    image->origin = *origin;
    image->origin.hostname = interner_keep_string(&store->strings, origin->hostname);
    image->origin.kernel_release = interner_keep_string(&store->strings, origin->kernel_release);
    image->identity = *identity;
    image->identity.origin = &image->origin;
    image->identity.path = interner_keep_string(&store->strings, identity->path);
    image->file_path = keep_file_path(store, identity->path);
    return image;
}

static struct image *find_or_create(struct image_store *store, const struct image_key *key,
                                    const struct image_identity *identity,
                                    const struct origin *origin)
{
    uint32_t id = intern(&store->keys, key, sizeof *key);
    if (id == store->images.count)
        array_push(&store->images, create_image(store, identity, origin));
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
    pthread_mutex_lock(&store->lock);
    struct replacement replacement =
        find_replacement(&store->sightings, keep_file_path(store, identity.path), &identity);
    if (replacement.during_recording)
        identity.build_id = (struct build_id){0};
    struct image_key key = key_of(store, &identity, &origin, replacement);
    struct image *image = find_or_create(store, &key, &identity, &origin);
    if (may_be_two_builds(&image->identity, &identity)) {
        key.length = identity.length;
        image = find_or_create(store, &key, &identity, &origin);
    }
    if (may_be_other_member(image, &identity)) {
        key.file_offset = identity.file_offset;
        image = find_or_create(store, &key, &identity, &origin);
    }
    if (!is_vdso(image) && (identity.inode || identity.build_id.size))
        store->last_file = image;
    pthread_mutex_unlock(&store->lock);
    return image;
}

struct elf_file *image_binary(struct image *image)
{
    if (once_begin(&image->binary.once)) {
        struct elf_file *file = find_binary(image, &image->state);
        if (file)
            image->header =
                (struct image_header){file->machine, file->entry, file->build_id, file->path,
                                      !image->identity.build_id.size && image->identity.inode &&
                                          !claims_to_be_original(image, file)};
        image->binary.file = file;
        once_end(&image->binary.once);
    }
    return image->binary.file;
}

enum image_state image_open(struct image *image)
{
    image_binary(image);
    return image->state;
}

const struct image_header *image_header(struct image *image)
{
    return image_binary(image) ? &image->header : NULL;
}

struct build_id image_build_id(struct image *image)
{
    return image_binary(image) ? image->header.build_id : image->identity.build_id;
}

bool image_address_of_offset(struct image *image, uint64_t file_offset, uint64_t *address)
{
    const struct elf_file *file = image_binary(image);
    if (!file)
        return false;
    const struct elf_segment *best = NULL;
    ARRAY_FOREACH(segment, &file->segments) {
        if (file_offset - segment->offset < segment->stored.size && (!best || segment->executable))
            best = segment;
    }
    if (best)
        *address = best->address + (file_offset - best->offset);
    return best != NULL;
}

struct region image_read_only_segment(struct image *image, uint64_t address, bool *executable)
{
    const struct elf_file *file = image_binary(image);
    const struct elf_segment *segment = file ? elf_file_segment_at(file, address) : NULL;
    bool is_read_only = segment && !segment->writable;
    if (executable)
        *executable = is_read_only && segment->executable;
    return is_read_only ? elf_segment_region(segment) : (struct region){0};
}

struct region image_section(struct image *image, const char *name)
{
    const struct elf_file *file = image_binary(image);
    if (file && starts_with(name, ".debug_") && !elf_file_find_section(file, name)) {
        file = image_dwarf_file(image);
        if (!file)
            file = image_mini_debug_info(image);
    }
    return file ? elf_file_section(file, name) : (struct region){0};
}

bool image_was_overwritten(struct image *image)
{
    const struct elf_file *file = image_binary(image);
    struct file_status now;
    return file && file->contents.is_mapped && !image->origin.recorded_at &&
           file_status_of(file->path, &now) == 0 && is_same_file(&now, &file->contents.status) &&
           now.modified_at != file->contents.status.modified_at;
}

void image_evict(struct image *image)
{
    pthread_mutex_lock(&image->lock);
    ARRAY_FOREACH(file, &image->files)
        file_contents_evict(&(*file)->contents, (*file)->contents.bytes);
    pthread_mutex_unlock(&image->lock);
}

char *image_search_log(struct image *image)
{
    struct interner seen = {0};
    struct text log = {0};
    pthread_mutex_lock(&image->lock);
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        for (const char *line = image->logs[role]; line && *line;) {
            size_t length = strcspn(line, "\n") + 1;
            size_t known = interner_count(&seen);
            if (intern(&seen, line, length) == known)
                text_append(&log, line, length);
            line += length;
        }
    }
    pthread_mutex_unlock(&image->lock);
    interner_free(&seen);
    text_string(&log);
    return log.items;
}
