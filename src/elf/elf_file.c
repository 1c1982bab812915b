#include "elf/elf_file.h"

#include "base/cursor.h"
#include "elf/compression.h"
#include "elf/implied_sections.h"

#include <gelf.h>

enum {
    /* Lookups try segments one by one; linkers make fewer than ten. */
    MAX_SEGMENTS = 1024,
};

static struct bytes own_bytes(const struct elf_file *file)
{
    struct bytes all = file->contents.bytes;
    return region_from((struct region){all.data, all.size, 0}, file->start);
}

/* Empty unless the file holds all of it. */
static struct bytes stored_range(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct bytes all = own_bytes(file);
    if (!size || offset > all.size || size > all.size - offset)
        return (struct bytes){0};
    return (struct bytes){all.data + offset, (size_t)size};
}

static void skip_padding(struct cursor *notes, const uint8_t *start, size_t alignment)
{
    size_t padding = -(size_t)(notes->next - start) % alignment;
    cursor_take(notes, MIN(padding, notes->left));
}

struct bytes elf_build_id_in_notes(struct bytes bytes, uint64_t alignment, bool swapped)
{
    size_t step = alignment == 8 ? 8 : 4;
    struct cursor notes = cursor_over(bytes.data, bytes.size, swapped);
    while (notes.left) {
        uint32_t name_size = cursor_u32(&notes);
        uint32_t size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_take(&notes, name_size);
        skip_padding(&notes, bytes.data, step);
        const uint8_t *id = cursor_take(&notes, size);
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            memcmp(name, ELF_NOTE_GNU, name_size) == 0)
            return (struct bytes){id, size};
        skip_padding(&notes, bytes.data, step);
    }
    return (struct bytes){0};
}

static void read_notes(struct elf_file *file, struct bytes notes, uint64_t alignment)
{
    if (!file->whole_build_id.size)
        file->whole_build_id = elf_build_id_in_notes(notes, alignment, file->swapped);
}

static void read_sections(struct elf_file *file, Elf *elf)
{
    size_t count;
    size_t names_index;
    GElf_Shdr header;
    if (elf_getshdrnum(elf, &count) || elf_getshdrstrndx(elf, &names_index) ||
        !gelf_getshdr(elf_getscn(elf, names_index), &header) || header.sh_type != SHT_STRTAB)
        return;
    struct bytes names = elf_string_table(stored_range(file, header.sh_offset, header.sh_size));
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header); i++) {
        struct elf_section section = {
            .name = elf_string_at(names, header.sh_name),
            .type = header.sh_type,
            .link = header.sh_link,
            .flags = header.sh_flags,
            .address = header.sh_addr,
            .size = header.sh_size,
        };
        if (header.sh_type != SHT_NOBITS)
            section.stored = stored_range(file, header.sh_offset, header.sh_size);
        if (header.sh_type == SHT_NOTE)
            read_notes(file, section.stored, header.sh_addralign);
        array_push(&file->sections, section);
    }
}

static void add_segment(struct elf_file *file, const GElf_Phdr *header)
{
    struct elf_segment segment = {
        .offset = file->start + header->p_offset,
        .address = header->p_vaddr,
        .memory_size = header->p_memsz,
        .stored = stored_range(file, header->p_offset, header->p_filesz),
        .executable = header->p_flags & PF_X,
        .writable = header->p_flags & PF_W,
    };
    file->cut_short |= segment.stored.size != header->p_filesz;
    if (file->segments.count < MAX_SEGMENTS)
        array_push(&file->segments, segment);
}

static void read_program_headers(struct elf_file *file, Elf *elf, struct table_segments *tables)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        struct bytes stored = stored_range(file, header.p_offset, header.p_filesz);
        struct region region = {stored.data, stored.size, header.p_vaddr};
        if (header.p_type == PT_LOAD)
            add_segment(file, &header);
        else if (header.p_type == PT_NOTE && !file->sections.count)
            read_notes(file, stored, header.p_align);
        else if (header.p_type == PT_DYNAMIC)
            file->dynamic = stored;
        else if (header.p_type == PT_GNU_EH_FRAME)
            tables->eh_frame_header = region;
        else if (header.p_type == PT_ARM_EXIDX && file->machine == EM_ARM)
            tables->exception_index = region;
    }
}

/* Older versions of `perf inject --jit` write files without program headers. */
static void imply_segments(struct elf_file *file)
{
    ARRAY_FOREACH(section, &file->sections) {
        if (!(section->flags & SHF_ALLOC) || !section->stored.size)
            continue;
        GElf_Phdr header = {
            .p_flags = section->flags & SHF_EXECINSTR ? PF_X : 0,
            .p_offset = (uint64_t)(section->stored.data - own_bytes(file).data),
            .p_vaddr = section->address,
            .p_filesz = section->size,
            .p_memsz = section->size,
        };
        add_segment(file, &header);
    }
}

/* libelf has no locks, so its handle does not outlive this. */
static bool read_headers(struct elf_file *file)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)own_bytes(file).data, own_bytes(file).size);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header)) {
        elf_end(elf);
        return false;
    }
    file->type = header.e_type;
    file->machine = header.e_machine;
    file->word_size = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    file->swapped = (header.e_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN;
    file->entry = header.e_entry;

    struct table_segments tables = {0};
    read_sections(file, elf);
    read_program_headers(file, elf, &tables);
    elf_end(elf);
    if (!file->sections.count)
        imply_sections(file, &tables);
    else if (!header.e_phnum && file->type == ET_DYN)
        imply_segments(file);
    file->build_id = build_id_from(file->whole_build_id.data, file->whole_build_id.size);
    return true;
}

static bool has_elf_header_at(struct bytes bytes, uint64_t offset)
{
    return bytes.size >= SELFMAG && offset <= bytes.size - SELFMAG &&
           memcmp(bytes.data + offset, ELFMAG, SELFMAG) == 0;
}

/* Whatever the archive's format, a member that can be mapped is stored whole and starts a page. */
static size_t find_start(struct bytes bytes, uint64_t mapped_offset)
{
    if (has_elf_header_at(bytes, 0) || mapped_offset >= bytes.size)
        return 0;
    size_t start = (size_t)(mapped_offset - mapped_offset % SMALLEST_PAGE);
    while (start && !has_elf_header_at(bytes, start))
        start -= SMALLEST_PAGE;
    return start;
}

struct elf_file *elf_file_mapped_at(struct file_contents contents, uint64_t offset,
                                    const char *path, const char **problem)
{
    /* Kernel modules are often installed compressed. */
    if (is_compressed_file(contents.bytes)) {
        struct file_contents unpacked = decompress_file(contents.bytes);
        unpacked.status = contents.status;
        file_contents_free(&contents);
        contents = unpacked;
    }
    struct elf_file *file = allocate(1, sizeof *file);
    file->path = copy_string(path);
    file->contents = contents;
    file->start = find_start(contents.bytes, offset);
    if (!has_elf_header_at(contents.bytes, file->start))
        *problem = NOT_ELF;
    else if (!read_headers(file))
        *problem = "its ELF header is damaged";
    else
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *elf_file_open(const char *path, const char **problem)
{
    struct file_contents contents;
    int error_number = file_contents_load(path, &contents);
    if (error_number) {
        *problem = file_problem(error_number);
        return NULL;
    }
    return elf_file_mapped_at(contents, 0, path, problem);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    ARRAY_FOREACH(section, &file->sections)
        free(section->unpacked);
    array_free(&file->sections);
    array_free(&file->segments);
    file_contents_free(&file->contents);
    free(file->path);
    free(file);
}

bool elf_file_has_code(const struct elf_file *file)
{
    ARRAY_FOREACH(section, &file->sections) {
        if (section->type == SHT_NOBITS && strcmp(section->name, ".text") == 0)
            return false;
    }
    ARRAY_FOREACH(segment, &file->segments) {
        if (segment->stored.size)
            return true;
    }
    return false;
}
