/* Finding an ELF file's sections by name, and decompressing them. */
#include "base/cursor.h"
#include "base/text.h"
#include "elf/elf_file.h"

#include <elf.h>
#include <libdeflate.h>
#include <zstd.h>

enum {
    COMPRESSION_ZLIB = 1,
    COMPRESSION_ZSTD = 2, /* older <elf.h> lack ELFCOMPRESS_ZSTD */
    /* Deflate's best ratio. Only a small section may claim to expand more. */
    MAX_COMPRESSION_RATIO = 1032,
    SMALL_SECTION = 64 << 20,
    FEW_HUGE_PAGES = 8 * HUGE_PAGE_SIZE,
};

struct packed_section {
    uint32_t compression; /* 0 if the header is damaged */
    uint64_t size;
    struct bytes stream;
};

static bool has_legacy_compression(const struct elf_section *section)
{
    return starts_with(section->name, ".zdebug_");
}

static struct packed_section read_packing(const struct elf_file *file,
                                          const struct elf_section *section)
{
    struct cursor cursor = cursor_over(section->stored.data, section->stored.size, file->swapped);
    struct packed_section packed = {0};
    if (section->flags & SHF_COMPRESSED) {
        packed.compression = cursor_u32(&cursor);
        cursor_take(&cursor, file->word_size - 4U);
        packed.size = cursor_unsigned(&cursor, file->word_size);
        cursor_take(&cursor, file->word_size);
    } else {
        const uint8_t *magic = cursor_take(&cursor, 4);
        packed.compression = magic && memcmp(magic, "ZLIB", 4) == 0 ? COMPRESSION_ZLIB : 0;
        cursor.swapped = !HOST_IS_BIG_ENDIAN;
        packed.size = cursor_u64(&cursor);
    }
    packed.stream = (struct bytes){cursor.next, cursor.left};
    return cursor.failed ? (struct packed_section){0} : packed;
}

static bool decompress(const struct packed_section *packed, uint8_t *output)
{
    struct bytes stream = packed->stream;
    if (packed->compression == COMPRESSION_ZSTD)
        return ZSTD_decompress(output, packed->size, stream.data, stream.size) == packed->size;
    if (packed->compression != COMPRESSION_ZLIB)
        return false;
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        out_of_memory();
    enum libdeflate_result result = libdeflate_zlib_decompress(
        decompressor, stream.data, stream.size, output, packed->size, NULL);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS;
}

static uint8_t *allocate_section(size_t size)
{
    /*
     * Huge pages pay off only for large sections, since a virtual machine's host may have to fault
     * each in.
     */
    return size <= FEW_HUGE_PAGES ? allocate(size, 1) : allocate_huge_pages(size);
}

static void unpack(const struct elf_file *file, struct elf_section *section)
{
    struct packed_section packed = read_packing(file, section);
    if (!packed.size ||
        (packed.size > SMALL_SECTION && packed.size / MAX_COMPRESSION_RATIO > packed.stream.size))
        return;
    uint8_t *output = allocate_section(packed.size);
    if (decompress(&packed, output)) {
        section->unpacked = output;
        section->unpacked_size = packed.size;
    } else {
        free(output);
    }
    file_contents_evict(&file->contents, section->stored);
}

bool elf_section_is_compressed(const struct elf_section *section)
{
    return section->flags & SHF_COMPRESSED || has_legacy_compression(section);
}

struct bytes elf_section_bytes(const struct elf_file *file, struct elf_section *section)
{
    if (!section)
        return (struct bytes){0};
    if (!elf_section_is_compressed(section))
        return section->stored;
    if (once_begin(&section->unpacking)) {
        unpack(file, section);
        once_end(&section->unpacking);
    }
    return (struct bytes){section->unpacked, section->unpacked_size};
}

struct elf_section *elf_file_find_section(const struct elf_file *file, const char *name)
{
    bool is_debug = starts_with(name, ".debug_");
    ARRAY_FOREACH(section, &file->sections) {
        if (!section->stored.size)
            continue;
        if (strcmp(section->name, name) == 0)
            return section;
        if (is_debug && has_legacy_compression(section) && strcmp(section->name + 2, name + 1) == 0)
            return section;
    }
    return NULL;
}

struct region elf_file_section(const struct elf_file *file, const char *name)
{
    struct elf_section *section = elf_file_find_section(file, name);
    struct bytes bytes = elf_section_bytes(file, section);
    return (struct region){bytes.data, bytes.size, section ? section->address : 0};
}

const struct elf_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address)
{
    ARRAY_FOREACH(segment, &file->segments) {
        if (address - segment->address < segment->stored.size)
            return segment;
    }
    return NULL;
}

struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    const struct elf_segment *segment = elf_file_segment_at(file, address);
    return segment ? region_from(elf_segment_region(segment), address) : (struct bytes){0};
}

const struct elf_section *elf_file_code_section_at(const struct elf_file *file, uint64_t address)
{
    ARRAY_FOREACH(section, &file->sections) {
        if (section->flags & SHF_EXECINSTR && address - section->address < section->size)
            return section;
    }
    return NULL;
}

uint64_t elf_file_dynamic_value(const struct elf_file *file, uint64_t tag)
{
    struct cursor entries = cursor_over(file->dynamic.data, file->dynamic.size, file->swapped);
    for (uint64_t found; (found = cursor_unsigned(&entries, file->word_size)) != DT_NULL;) {
        uint64_t value = cursor_unsigned(&entries, file->word_size);
        if (found == tag)
            return value;
    }
    return 0;
}
