#include "fuzz.h"

#include "support/profiles.h"
#include "support/specimen.h"

#include <link.h>

/* Without padding, more of the changes fall on bytes that matter. */
#define SMALL "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,-z,common-page-size=16"

static void add_scratch_file(struct seeds *seeds, const char *name)
{
    add_seed_file(seeds, scratch_path(name));
}

/* `command` writes the file "seed". */
static void add_result(struct seeds *seeds, const char *command)
{
    shell("%s", command);
    add_scratch_file(seeds, "seed");
}

static void add_without_section_headers(struct seeds *seeds, const char *flags)
{
    shell("cc -fPIC -shared -nostdlib -s " SMALL " %s -o seed calls.c", flags);
    size_t size;
    char *bytes = (char *)read_file(scratch_path("seed"), &size);
    ElfW(Ehdr) *header = (void *)bytes;
    size = header->e_shoff;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    add_seed(seeds, bytes, size);
}

static void add_go_program(struct seeds *seeds, const char *text_start)
{
    write_go_program("program.s", text_start);
    add_result(seeds, "cc -static -nostdlib -s " SMALL " -o seed program.s");
}

static void add_other_cpus(struct seeds *seeds)
{
    static const char *const targets[] = {"thumbv7-linux-gnueabihf", "aarch64-linux-gnu",
                                          "aarch64_be-linux-gnu", "powerpc-linux-gnu"};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        shell("clang --target=%s -fuse-ld=lld -funwind-tables -fPIC -shared -nostdlib -g -gz " SMALL
              " -o seed calls.c",
              targets[i]);
        add_scratch_file(seeds, "seed");
    }
}

void add_seeds(struct seeds *seeds)
{
    require_tool("clang");
    require_tool("ld.lld");
    add_seed_file(seeds, FIXTURES "/x86/made/awkward");
    add_seed_file(seeds, FIXTURES "/x86/made/root/tmp/fixture/i386");

    write_text("calls.c", "int imported(int);\n"
                          "static int hidden(int x) { return imported(x) + 1; }\n"
                          "static void *pick(void) { return hidden; }\n"
                          "static int chosen(int) __attribute__((ifunc(\"pick\")));\n"
                          "int exported(int x) { return chosen(x) + 1; }\n"
                          "int alias(int) __attribute__((weak, alias(\"exported\")));\n"
                          "__asm__(\".text; label: nop\");\n");
    shell("cc -g -fPIC -shared -nostdlib -Wl,--default-symver " SMALL " -o whole calls.c");
    shell("objcopy -S --keep-symbol=hidden whole mini; xz -0 mini");
    static const char *const commands[] = {
        "objcopy --compress-debug-sections=zlib whole seed",
        "objcopy --compress-debug-sections=zlib-gnu whole seed",
        "objcopy --compress-debug-sections=zstd --only-keep-debug whole seed",
        "strip -o stripped whole; objcopy --add-gnu-debuglink=calls.c stripped seed",
        "objcopy --add-section .gnu_debugdata=mini.xz stripped seed",
        "cc -c -o module calls.c; cp module seed",
        "xz -0 <module >seed",
        "zstd <module >seed",
        "gzip <module >seed",
        "{ head -c 4096 /dev/zero; cat stripped; } >seed",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        add_result(seeds, commands[i]);
    add_without_section_headers(seeds, "-Wl,--hash-style=gnu,--default-symver");
    add_without_section_headers(seeds, "-Wl,--hash-style=sysv");
    add_go_program(seeds, "text");
    add_go_program(seeds, "0");
    add_go_program(seeds, "-16");
    add_other_cpus(seeds);
}
