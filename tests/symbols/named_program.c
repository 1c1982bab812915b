#include "named_program.h"

#include "base/numbers.h"
#include "image/debug_files.h"

#include <criterion/criterion.h>

const char *build_program(const char *command)
{
    struct command_result result =
        run_command("PROGRAMS='" SOURCE_ROOT "/tests/symbols/programs'; set -e; %s", command);
    cr_assert_eq(result.status, 0, "%s\n%s", command, result.err);
    return result.out;
}

void require_tools(const char *tools)
{
    if (run_command("for tool in %s; do command -v $tool || exit 1; done", tools).status)
        cr_skip_test("needs %s", tools);
}

struct named_program *named_program_open(const char *name, struct naming_options options)
{
    struct named_program *program = allocate(1, sizeof *program);
    program->search.buildid_dir = scratch_path("no-cache");
    program->store = image_store_create(&program->search);
    program->symbolizer = symbolizer_create(&program->search, options);
    struct image_identity identity = {
        .path = scratch_path(name), .maybe_partial = true, .origin = &program->origin};
    program->module = (struct module){
        .kind = MODULE_FILE,
        .path = identity.path,
        .image = image_store_get(program->store, &identity),
    };
    cr_assert_eq(image_open(program->module.image), IMAGE_USABLE, "%s", name);
    return program;
}

void named_program_close(struct named_program *program)
{
    symbolizer_destroy(program->symbolizer);
    image_store_destroy(program->store);
    free(program);
}

void append_frames(struct text *text, struct address_names names)
{
    for (uint32_t i = 0; i < names.count; i++) {
        text_printf(text, "%s%s", i ? ";" : "", names.frames[i].function);
        if (names.frames[i].line)
            text_printf(text, ":%u", names.frames[i].line);
    }
}

static struct name_request request_for(struct named_program *program, uint64_t address)
{
    const struct elf_segment *segment =
        elf_file_segment_at(image_binary(program->module.image), address);
    cr_assert_not_null(segment);
    return (struct name_request){.module = &program->module,
                                 .offset = address - segment->address + segment->offset};
}

char *frames_at(struct named_program *program, uint64_t address)
{
    struct name_request request = request_for(program, address);
    symbolizer_resolve(program->symbolizer, &request, 1, 1);
    struct text text = {0};
    append_frames(&text, request.names);
    text_string(&text);
    return text.items;
}

char *frames_of_all_code(struct named_program *program, unsigned threads, size_t batch)
{
    struct region code = image_section(program->module.image, ".text");
    struct name_request first = request_for(program, code.address);
    struct name_request *requests = allocate(code.size, sizeof *requests);
    for (size_t i = 0; i < code.size; i++)
        requests[i] = (struct name_request){.module = first.module, .offset = first.offset + i};
    for (size_t done = 0; done < code.size; done += MIN(batch, code.size))
        symbolizer_resolve(program->symbolizer, requests + done, MIN(batch, code.size - done),
                           threads);

    struct text text = {0};
    for (size_t i = 0; i < code.size; i++) {
        append_frames(&text, requests[i].names);
        array_push(&text, '\n');
    }
    free(requests);
    text_string(&text);
    return text.items;
}

char *all_frames_of(const char *name, struct naming_options options)
{
    struct named_program *program = named_program_open(name, options);
    char *frames = frames_of_all_code(program, 1, SIZE_MAX);
    named_program_close(program);
    return frames;
}
