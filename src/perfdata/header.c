#include "perfdata/header.h"

#include <inttypes.h>

enum {
    ATTR_SIZE_AT = 16,
    DATA_AT = 40,
    FEATURE_BITS_AT = 72,
};

struct section {
    uint64_t offset, size;
};

struct header_reader {
    const struct input_file *file;
    bool swapped;
    struct metadata *metadata;
};

static struct section read_section(struct cursor *cursor)
{
    struct section section = {.offset = cursor_u64(cursor)};
    section.size = cursor_u64(cursor);
    return section;
}

/* A failed cursor if the file does not hold all of it. */
static struct cursor open_section(const struct header_reader *reader, struct section section)
{
    struct cursor file =
        cursor_over(reader->file->mapping.data, reader->file->mapping.size, reader->swapped);
    cursor_take(&file, section.size ? section.offset : 0);
    return cursor_split(&file, section.size);
}

static bool refuse(const struct header_reader *reader, uint64_t offset, const char *cause,
                   struct error *error)
{
    return fail(error, "%s: unusable from byte %" PRIu64 ": %s; copy or record it again",
                reader->file->name, offset, cause);
}

static bool read_events(const struct header_reader *reader, struct section section,
                        uint64_t entry_size, struct damage *damage, struct error *error)
{
    if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || section.size < entry_size)
        return refuse(reader, ATTR_SIZE_AT, "the header describes no event", error);
    struct cursor entries = open_section(reader, section);
    if (entries.failed)
        return refuse(reader, MIN(section.offset, reader->file->mapping.size),
                      "the file ends before its list of events does", error);
    for (uint64_t offset = section.offset; entries.left >= entry_size; offset += entry_size) {
        struct cursor attr = cursor_split(&entries, entry_size - SECTION_SIZE);
        struct cursor ids = open_section(reader, read_section(&entries));
        if (ids.failed)
            damage_note(damage, (struct place){.file = reader->file->name, .offset = offset},
                        "an event's ids lie outside the file");
        const char *problem = metadata_add_event(reader->metadata, attr, ids);
        if (problem)
            return refuse(reader, offset, problem, error);
    }
    return true;
}

static bool has_feature(struct cursor bits, size_t word_size, unsigned feature)
{
    cursor_take(&bits, feature / (8 * word_size) * word_size);
    return cursor_unsigned(&bits, word_size) >> feature % (8 * word_size) & 1;
}

static void read_features(const struct header_reader *reader, struct cursor bits, uint64_t offset,
                          struct damage *damage)
{
    /* The bits are an array of the writer's longs, and every writer records its host's name. */
    size_t word_size =
        !has_feature(bits, 8, FEATURE_HOSTNAME) && has_feature(bits, 4, FEATURE_HOSTNAME) ? 4 : 8;
    struct place place = {.file = reader->file->name};
    bool is_cut = false;
    for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
        if (!has_feature(bits, word_size, feature))
            continue;
        struct cursor entry = open_section(reader, (struct section){offset, SECTION_SIZE});
        offset += SECTION_SIZE;
        struct section section = read_section(&entry);
        struct cursor content = open_section(reader, section);
        is_cut |= entry.failed || content.failed;
        const char *problem = metadata_add_feature(reader->metadata, feature, content);
        place.offset = section.offset;
        if (problem)
            damage_note(damage, place, problem);
    }
    place.offset = reader->file->mapping.size;
    if (is_cut)
        damage_note_early_end(damage, place,
                              "the samples are all there, but not the whole description of the "
                              "machine and its files that follows them");
}

bool header_read(const struct input *input, struct metadata *metadata, struct extent *records,
                 struct damage *damage, struct error *error)
{
    struct header_reader reader = {input->files.items, input->swapped, metadata};
    uint64_t file_size = reader.file->mapping.size;
    struct cursor header = open_section(&reader, (struct section){0, file_size});
    cursor_take(&header, 8); /* magic */
    uint64_t header_size = cursor_u64(&header);
    uint64_t entry_size = cursor_u64(&header);
    struct section attrs = read_section(&header);
    struct section data = read_section(&header);
    cursor_take(&header, SECTION_SIZE); /* obsolete */
    struct cursor bits =
        cursor_split(&header, header_size > FEATURE_BITS_AT ? FEATURE_LIMIT / 8 : 0);
    if (header.failed)
        return refuse(&reader, file_size, "the file ends inside its header", error);
    if (data.offset < FEATURE_BITS_AT)
        return refuse(&reader, DATA_AT, "the header does not say where the records are", error);
    if (!read_events(&reader, attrs, entry_size, damage, error))
        return false;

    *records = (struct extent){.start = MIN(data.offset, file_size), .end = file_size};
    if (data.size == 0) {
        records->early_end = "perf did not finish it (it was killed, or is still recording)";
    } else if (data.size > file_size - records->start) {
        records->early_end = "the file is shorter than its header says (a full disk, or an "
                             "interrupted copy)";
    } else {
        records->end = data.offset + data.size;
        read_features(&reader, bits, records->end, damage);
    }
    return true;
}
