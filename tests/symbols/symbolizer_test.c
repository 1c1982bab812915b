#include "named_program.h"
#include "process/jit.h"

#include <criterion/criterion.h>

Test(symbolizer, code_outside_files_keeps_its_own_name)
{
    struct search_options search = {0};
    struct symbolizer *symbolizer = symbolizer_create(&search, (struct naming_options){0});
    struct jit_code code = {.name = "Page.render.cold"};
    struct module jit = {.kind = MODULE_JIT_CODE, .code = &code};
    struct module bpf = {.kind = MODULE_KERNEL_SYMBOL, .path = "bpf_prog_filter"};
    struct module unknown = {.kind = MODULE_UNKNOWN, .path = "[unknown]"};
    struct name_request requests[] = {
        {.module = &jit, .offset = 12},
        {.module = &unknown, .offset = 0x1000, .names.count = 7},
        {.module = &bpf, .offset = 0xffffffffc0001000},
    };
    symbolizer_resolve(symbolizer, requests, COUNT_OF(requests), 2);

    cr_assert_eq(requests[0].names.count, 1);
    cr_expect_str_eq(requests[0].names.frames[0].function, "Page.render.cold");
    cr_expect_eq(requests[0].names.function_offset, 12);
    cr_expect_eq(requests[1].names.count, 0);
    cr_assert_eq(requests[2].names.count, 1);
    cr_expect_str_eq(requests[2].names.frames[0].function, "bpf_prog_filter");
    symbolizer_destroy(symbolizer);
}

Test(symbolizer, real_functions_do_not_depend_on_the_options)
{
    build_program("gcc -g -O2 $PROGRAMS/parts.c -o parts");
    char *real = all_frames_of("parts", (struct naming_options){0});
    char *inlined = all_frames_of("parts", (struct naming_options){.inlines = true});
    cr_expect_not_null(strchr(inlined, ';'));
    struct text outermost = {0};
    for (const char *frame = inlined; *frame; frame += strcspn(frame, ";\n") + 1) {
        size_t length = strcspn(frame, ";\n");
        if (frame[length] == '\n')
            text_append(&outermost, frame, length + 1);
    }
    cr_expect_str_eq(text_string(&outermost), real);
    array_free(&outermost);
    free(real);
    free(inlined);
}

Test(symbolizer, a_label_names_only_the_code_that_control_gets_to_from_it)
{
#ifndef __x86_64__
    cr_skip_test("needs an x86-64 assembler");
#endif
    static const char source[] = "tail_call: jmp branches; nop; ret\n"
                                 "branches: jz 1f; ret; 1: ret; nop\n"
                                 "computed: jmp *%rax; ret\n";
    write_scratch_file("labels.s", source, strlen(source));
    build_program("gcc -shared -nostdlib labels.s -o labels");
    char *frames = all_frames_of("labels", (struct naming_options){0});
    cr_expect_str_eq(frames, "tail_call\ntail_call\n\n\n"
                             "branches\nbranches\nbranches\nbranches\n\n"
                             "computed\ncomputed\ncomputed\n");
    free(frames);
}
