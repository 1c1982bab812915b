#include "symbols/injected_lines.h"

#include "base/text.h"
#include "process/jit_dump.h"

#define INJECTED_PREFIX "jitted-"

static struct jit_dump *read_dump(const char *path)
{
    /* Loads are found by their number, so any clock will do. */
    static const struct jit_dump_clock clock = {.conversion.multiplier = 1};
    struct file_contents contents;
    return file_contents_load(path, &contents) ? NULL : jit_dump_create(contents, &clock, NULL);
}

const struct jit_code *injected_code_of(struct injected_lines *lines, struct image *image)
{
    const struct image_header *header = image_header(image);
    const char *name = header ? last_path_part(header->found_at) : "";
    if (!starts_with(name, INJECTED_PREFIX))
        return NULL;
    char *rest; /* of "jitted-PID-NUMBER.so" */
    unsigned long pid = strtoul(name + strlen(INJECTED_PREFIX), &rest, 10);
    uint64_t number = strtoull(rest + (*rest == '-'), NULL, 10);
    char *path =
        format_string("%.*sjit-%lu.dump", folder_length(header->found_at), header->found_at, pid);

    pthread_mutex_lock(&lines->lock);
    uint32_t id = intern_string(&lines->paths, path);
    if (id == lines->dumps.count)
        array_push(&lines->dumps, read_dump(path));
    struct jit_dump *dump = lines->dumps.items[id];
    const struct jit_code *code = dump ? jit_dump_numbered(dump, number) : NULL;
    pthread_mutex_unlock(&lines->lock);
    free(path);

    struct region text = image_section(image, ".text");
    bool is_same = code && text.size && code->instructions.size == text.size &&
                   memcmp(code->instructions.data, text.data, text.size) == 0;
    return is_same ? code : NULL;
}

void injected_lines_free(struct injected_lines *lines)
{
    ARRAY_FOREACH(dump, &lines->dumps)
        jit_dump_destroy(*dump);
    array_free(&lines->dumps);
    interner_free(&lines->paths);
}
