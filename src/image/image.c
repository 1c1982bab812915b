#include "image/image.h"

#include "base/text.h"
#include "image/debug_files.h"
#include "image/image_private.h"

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
