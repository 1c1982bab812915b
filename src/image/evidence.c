#include "image/evidence.h"

#include "base/text.h"
#include "image/host.h"
#include "image/perf_cache.h"

#include <errno.h>

enum {
    LARGEST_PAGE = 65536,
};

static uint64_t round_up(uint64_t value, uint64_t page)
{
    return (value + page - 1) & -page;
}

/*
 * A loader maps whole pages from the start of one segment to the end of the same or, where it
 * reserves room for all of them at once, of a later one.
 */
static bool fits_segments(const struct image_identity *mapping, const struct elf_file *file,
                          const struct elf_segment *first, uint64_t page)
{
    uint64_t skipped = mapping->file_offset - (first->offset & -page);
    uint64_t start = (first->address & -page) + skipped;
    if (mapping->maybe_partial) {
        uint64_t size = round_up(first->address % page + first->memory_size, page);
        if (first->executable && skipped < size && mapping->length <= size - skipped)
            return true;
    }
    if (skipped)
        return false;
    for (const struct elf_segment *last = first; last <= array_last(&file->segments); last++) {
        if (start + mapping->length == round_up(last->address + last->stored.size, page) ||
            start + mapping->length == round_up(last->address + last->memory_size, page))
            return true;
    }
    return false;
}

static bool fits_layout(const struct image_identity *mapping, const struct elf_file *file)
{
    if (!mapping->length)
        return true;
    ARRAY_FOREACH(segment, &file->segments) {
        if (is_injected(mapping) && mapping->file_offset - segment->offset < segment->stored.size)
            return true;
        for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 4) {
            if (fits_segments(mapping, file, segment, page))
                return true;
        }
    }
    return false;
}

static bool belongs_to_a_package(const char *path)
{
    return starts_with(path, "/lib/") || starts_with(path, "/lib64/") ||
           (starts_with(path, "/usr/") && !starts_with(path, "/usr/local/") &&
            !starts_with(path, "/usr/src/"));
}

/*
 * Packaged files move on from build to build and do not come back. So if perf cached this very
 * build from this path before it was mapped, it was there all along, and has merely been
 * reinstalled or touched.
 */
static bool was_installed_before(const struct image *image, const struct elf_file *file)
{
    if (!belongs_to_a_package(image->file_path) || !file->build_id.size ||
        image->identity.device != file->contents.status.device)
        return false;
    char *cache = perf_cache_folder(image->options);
    char *entry =
        format_string("%s%s/%s", cache, image->file_path, build_id_format(&file->build_id).hex);
    struct file_status status;
    int64_t deadline =
        image->identity.mapped_by ? image->identity.mapped_by : image->origin.recorded_at;
    bool was_cached = file_status_of(entry, &status) == EISDIR && status.modified_at <= deadline;
    free(entry);
    free(cache);
    return was_cached;
}

/* Under --symfs a file is a copy, unless the recorded path itself leads to it. */
static bool claims_to_be_original(const struct image *image, const struct elf_file *file)
{
    const struct file_status *status = &file->contents.status;
    struct file_status at_path;
    if (image->options->symfs &&
        (file_status_of(image->file_path, &at_path) || !is_same_file(&at_path, status)))
        return false;
    /* Containers on one machine differ in their host names but share their inodes. */
    return recorded_on_this_host(&image->origin) || (has_recorded_inode(&image->identity, status) &&
                                                     image->identity.device == status->device);
}

static bool has_same_code(const struct elf_file *a, const struct elf_file *b)
{
    if (a->build_id.size && b->build_id.size)
        return build_id_matches(&a->build_id, &b->build_id);
    struct region text = elf_file_section(a, ".text");
    struct region other = elf_file_section(b, ".text");
    return !text.size || !other.size ||
           (text.size == other.size && memcmp(text.data, other.data, text.size) == 0);
}

static bool differs_from_original(const struct image *image, const struct elf_file *copy)
{
    struct file_facts facts = {
        .fits_layout = true, .needs_recorded_inode = true, .is_original = true};
    struct file_contents contents;
    if (!recorded_on_this_host(&image->origin) || file_contents_load(image->file_path, &contents))
        return false;
    facts.status = contents.status;
    const char *problem;
    struct elf_file *original =
        elf_file_mapped_at(contents, image->identity.file_offset, image->file_path, &problem);
    bool differs = original && !judge_file(&image->identity, &facts).objection &&
                   !has_same_code(original, copy);
    elf_file_close(original);
    return differs;
}

struct file_facts gather_facts(const struct image *image, const struct elf_file *file)
{
    struct file_facts facts = {
        .status = file->contents.status,
        .build_id = file->build_id,
        .is_32_bit = file->word_size == 4,
        .fits_layout = fits_layout(&image->identity, file),
    };
    if (image->identity.build_id.size)
        return facts;
    facts.is_original = claims_to_be_original(image, file);
    if (facts.is_original)
        facts.was_installed_before = was_installed_before(image, file);
    else if (facts.fits_layout && !is_vdso(image))
        facts.differs_from_original = differs_from_original(image, file);
    return facts;
}
