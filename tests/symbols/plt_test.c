#include "support/specimen.h"
#include "unwind/plt.h"

#include <criterion/criterion.h>

/* `taken` goes through .plt.got with some linkers, and `chosen` is an ifunc. */
static const char source[] =
    "void first(void), second(void), taken(void);\n"
    "static void implementation(void) {}\n"
    "static void *resolve(void) { return implementation; }\n"
    "__attribute__((visibility(\"hidden\"), ifunc(\"resolve\"))) void chosen(void);\n"
    "void *_start(void) { chosen();\n"
    "#ifndef STATIC\n"
    "first(); second(); taken(); return taken;\n"
    "#endif\n"
    "return 0; }\n";

/* The distinct targets of all stubs, sorted. */
static const char *stub_targets(const char *compiler)
{
    write_scratch_file("calls.c", source, strlen(source));
    shell("%s -nostdlib -fPIC -o lib calls.c", compiler);
    struct image *image = image_of("lib");
    struct plt *plt = plt_create(image);
    struct text names = {0};
    const char *sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt", ".text"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        struct region section = image_section(image, sections[i]);
        for (uint64_t address = section.address; region_from(section, address).size; address++) {
            uint64_t start;
            const char *name = plt_target_at(plt, address, &start);
            cr_assert(!name || address - start < 32);
            if (name)
                text_printf(&names, "%s\n", name);
        }
    }
    write_scratch_file("names", text_string(&names), names.count);
    array_free(&names);
    plt_destroy(plt);
    return shell("sort -u names | tr '\\n' ' '");
}

static void check_linker(const char *compiler, const char *linker, const char *flags)
{
    const char *const links[][2] = {
        {"-shared", "chosen first second taken "},
        {"-shared -Wl,-z,now", "chosen first second taken "},
        {"-static -DSTATIC", "chosen "},
    };
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        char *command = format_string("%s -fuse-ld=%s %s %s", compiler, linker, flags, links[i][0]);
        const char *targets = stub_targets(command);
        cr_expect_str_eq(targets, links[i][1], "%s: %s", command, targets);
        free(command);
    }
}

Test(plt, every_linker)
{
    require_tool("ld.lld");
    require_tool("mold");
    check_linker("cc", "bfd", "");
    check_linker("cc", "lld", "");
    check_linker("cc", "mold", "");
}

Test(plt, every_cpu)
{
    require_tool("clang");
    check_linker("clang --target=x86_64-linux-gnu", "lld", "-fcf-protection -Wl,-z,force-ibt");
    check_linker("clang --target=i386-linux-gnu", "lld", "");
    check_linker("clang --target=aarch64-linux-gnu", "lld", "");
    check_linker("clang --target=armv7-linux-gnueabihf", "lld", "");
}
