#include "support/specimen.h"

#include "base/arena.h"
#include "elf/elf_file.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* Criterion gives each test a process of its own. */
static struct arena kept;
static ARRAY(struct image_store *) stores;

const char *shell(const char *format, ...)
{
    struct text command = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&command, format, arguments);
    va_end(arguments);
    struct command_result result = run_command("set -e; %s", text_string(&command));
    cr_assert_eq(result.status, 0, "%s\n%s", text_string(&command), result.err);
    array_free(&command);
    return result.out;
}

void require_tool(const char *name)
{
    if (run_command("command -v %s", name).status)
        cr_skip_test("%s is not installed", name);
}

struct build_id id_of_build(uint8_t build)
{
    struct build_id id = {.size = build ? BUILD_ID_MAX : 0};
    memset(id.bytes, build, id.size);
    return id;
}

const char *id_path(uint8_t build)
{
    struct build_id id = id_of_build(build);
    struct build_id_text text = build_id_format(&id);
    char path[64];
    (void)snprintf(path, sizeof path, ".build-id/%.2s/%s", text.hex, text.hex + 2);
    return arena_copy_string(&kept, path);
}

void build_library(const char *name, uint8_t build, const char *flags)
{
    static const char source[] = "static int hidden(int x) { return 3 * x; }\n"
                                 "int exported(int x) { return hidden(x) + 1; }\n";
    write_scratch_file("library.c", source, strlen(source));
    struct build_id id = id_of_build(build);
    shell("cc -g -fPIC -shared -nostdlib -Wl,--build-id=%s%s %s -o '%s' library.c",
          build ? "0x" : "none", build_id_format(&id).hex, flags, name);
}

void assemble_library(const char *name, const char *source, const char *flags)
{
    write_scratch_file("library.s", source, strlen(source));
    shell("cc -shared -nostdlib -Wl,--eh-frame-hdr %s -o '%s' library.s", flags, name);
}

void write_go_program(const char *name, const char *text_start)
{
    char *source =
        format_string(".text; .globl _start; _start: text: .skip 96\n"
                      ".section .gopclntab, \"a\"; table: .long 0xfffffff1, 0x10000\n"
                      ".dc.a 2, 0, %s, names - table, 0, 0, sizes - table, functions - table\n"
                      "names: .asciz \"main.f\", \"main.(*T).g\"\n"
                      "sizes: .byte 0,  2, 4,  48, 20,  47, 1,  0\n"
                      "functions: .long 0, 20, 32, 64, 64\n"
                      ".long 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0\n"
                      ".long 32, 7, 0, 0, 1, 0, 0, 0, 0, 0, 0x400 /* assembly */\n",
                      text_start);
    write_scratch_file(name, source, strlen(source));
    free(source);
}

struct image_identity identity_of(const char *name)
{
    const char *problem = "";
    struct elf_file *file = elf_file_open(scratch_path(name), &problem);
    cr_assert(file, "%s: %s", name, problem);
    const struct file_status *status = &file->contents.status;
    struct origin origin = {.recorded_at = status->modified_at};
    struct image_identity identity = {
        .path = scratch_path(name),
        .device = status->device,
        .inode = status->inode,
        .generation = status->generation,
        .origin = arena_copy(&kept, &origin, sizeof origin),
    };
    uint64_t page = (uint64_t)getpagesize();
    ARRAY_FOREACH(segment, &file->segments) {
        if (segment->executable) {
            identity.file_offset = segment->offset & -page;
            identity.length = (segment->offset % page + segment->stored.size + page - 1) & -page;
        }
    }
    elf_file_close(file);
    return identity;
}

struct image_identity identity_with_id(const char *name, uint8_t build)
{
    return (struct image_identity){.path = scratch_path(name), .build_id = id_of_build(build)};
}

static void close_stores(void)
{
    ARRAY_FOREACH(store, &stores)
        image_store_destroy(*store);
}

struct image *image_with(struct search_options options, struct image_identity identity)
{
    if (!options.buildid_dir)
        options.buildid_dir = scratch_path("cache");
    if (!stores.count)
        cr_assert_eq(atexit(close_stores), 0);
    array_push(&stores, image_store_create(&options));
    return image_store_get(*array_last(&stores), &identity);
}

struct image *image_of(const char *name)
{
    return image_with((struct search_options){0},
                      (struct image_identity){.path = scratch_path(name)});
}

uint64_t address_of(const char *name, const char *symbol)
{
    const char *digits = shell("nm '%s' | sed -n 's/ . %s$//p'", name, symbol);
    cr_assert(digits[0], "%s has no %s", name, symbol);
    return strtoull(digits, NULL, 16);
}

const char *name_at(struct image *image, uint64_t address)
{
    struct code_symbol symbol;
    return image_symbol_at(image, address, &symbol) ? symbol.name : "";
}

bool log_mentions(struct image *image, const char *text)
{
    char *log = image_search_log(image);
    bool is_there = strstr(log, text) != NULL;
    free(log);
    return is_there;
}
