/* One program, built in each debug format, must be given the frames that it says it has. */
#include "base/parallel.h"
#include "named_program.h"

#include <criterion/criterion.h>
#include <stdio.h>

enum {
    PROBE_COUNT = 5,
};

static const struct naming_options everything = {.inlines = true, .lines = true};

static void build_units(const char *first, const char *second, const char *linker)
{
    char *command = format_string("%s -O2 -fPIE -DWITH_MAIN -c $PROGRAMS/chains.cpp -o first.o;"
                                  "%s -O2 -fPIE -c $PROGRAMS/chains.cpp -o second.o;"
                                  "%s -O2 -pie -Wl,--build-id first.o second.o -o chains",
                                  first, second, linker);
    build_program(command);
    free(command);
}

static void build(const char *compiler)
{
    build_units(compiler, compiler, compiler);
}

static void expect_own_frames(void)
{
    struct named_program *program = named_program_open("chains", everything);
    const char *output = build_program("./chains");
    unsigned probes = 0;
    unsigned long address;
    char expected[500];
    for (int used; sscanf(output, "%lx %499[^\n]%n", &address, expected, &used) == 2; probes++) {
        char *frames = frames_at(program, address);
        cr_expect_str_eq(frames, expected, "%s\nis not\n%s", frames, expected);
        free(frames);
        output += used;
    }
    cr_expect_eq(probes, PROBE_COUNT);
    named_program_close(program);
}

/* The format must not change the code, so every byte can be compared with a plain build's. */
static void expect_plain_frames(const char *compiler, const char *flags, const char *afterwards)
{
    char *command = format_string("%s -g -gdwarf-4", compiler);
    build(command);
    free(command);
    char *plain = all_frames_of("chains", everything);

    command = format_string("%s -g %s", compiler, flags);
    build(command);
    free(command);
    build_program(afterwards);
    expect_own_frames();
    char *frames = all_frames_of("chains", everything);
    cr_expect_str_eq(frames, plain);
    free(frames);
    free(plain);
}

#define FORMAT_TEST(name, tools, compiler, flags, afterwards)                                      \
    Test(debug_formats, name)                                                                      \
    {                                                                                              \
        require_tools(compiler " " tools);                                                         \
        expect_plain_frames(compiler, flags, afterwards);                                          \
    }

#define DWZ "cp chains twin; dwz -m common.debug -M $PWD/common.debug chains twin"
#define PACK(tool) tool " -e chains -o chains.dwp; rm first.dwo second.dwo"

FORMAT_TEST(dwarf_2, "", "g++", "-gdwarf-2", "")
FORMAT_TEST(dwarf_5, "", "g++", "-gdwarf-5", "")
FORMAT_TEST(dwarf_64_bit, "", "g++", "-gdwarf-5 -gdwarf64", "")
FORMAT_TEST(type_units, "", "g++", "-fdebug-types-section", "")
FORMAT_TEST(zlib, "", "g++", "", "objcopy --compress-debug-sections=zlib chains")
FORMAT_TEST(old_zlib, "", "g++", "", "objcopy --compress-debug-sections=zlib-gnu chains")
FORMAT_TEST(no_aranges, "", "g++", "", "objcopy -R .debug_aranges chains")
FORMAT_TEST(dwz, "dwz", "g++", "", "dwz chains")
FORMAT_TEST(dwz_common_file, "dwz", "g++", "", DWZ)
FORMAT_TEST(dwz_supplementary_file, "dwz", "g++", "", DWZ " -5")
FORMAT_TEST(dwo_4, "", "g++", "-gdwarf-4 -gsplit-dwarf", "")
FORMAT_TEST(dwo_5, "", "g++", "-gdwarf-5 -gsplit-dwarf", "")
FORMAT_TEST(dwo_with_type_units, "", "g++", "-gdwarf-5 -gsplit-dwarf -fdebug-types-section", "")
FORMAT_TEST(dwp_4, "dwp", "g++", "-gdwarf-4 -gsplit-dwarf", PACK("dwp"))
FORMAT_TEST(clang_dwarf_5, "", "clang++", "-gdwarf-5", "")
FORMAT_TEST(clang_dwo_4, "", "clang++", "-gdwarf-4 -gsplit-dwarf", "")
FORMAT_TEST(clang_dwo_5, "", "clang++", "-gdwarf-5 -gsplit-dwarf", "")
FORMAT_TEST(clang_dwp_5, "llvm-dwp", "clang++", "-gdwarf-5 -gsplit-dwarf", PACK("llvm-dwp"))
FORMAT_TEST(separate_file, "", "g++", "",
            "objcopy --only-keep-debug chains chains.debug;"
            "objcopy --strip-all --add-gnu-debuglink=chains.debug chains")

Test(debug_formats, zstd)
{
    if (run_command("objcopy --help | grep -q zstd").status)
        cr_skip_test("needs an objcopy that writes zstd");
    expect_plain_frames("g++", "", "objcopy --compress-debug-sections=zstd chains");
}

Test(debug_formats, hundreds_of_units_without_aranges_around_one_with_them)
{
    build_program("echo 'static int unused __attribute__((used));' >filler.c;"
                  "clang -g -c filler.c -o unlisted.o;"
                  "echo '__attribute__((used)) static void unused(void) {}' >listed.c;"
                  "gcc -g -c listed.c");
    build_units("clang++ -g", "clang++ -g",
                "clang++ $(yes unlisted.o | head -300) listed.o unlisted.o");
    expect_own_frames();
}

Test(debug_formats, gcc_lto)
{
    build("g++ -g -flto");
    expect_own_frames();
}

Test(debug_formats, clang_lto)
{
    require_tools("clang++ ld.lld");
    build_units("clang++ -g -flto", "clang++ -g -flto", "clang++ -flto -fuse-ld=lld");
    expect_own_frames();
}

Test(debug_formats, gcc_and_clang_in_one_link)
{
    require_tools("clang++");
    build_units("g++ -g", "clang++ -g", "g++");
    expect_own_frames();
}

static void expect_no_dropped_lines(const char *linker)
{
    static const char *const compilers[] = {"g++ -gdwarf-4 -ffunction-sections -DWITH_UNUSED_CODE",
                                            "g++ -gdwarf-5 -ffunction-sections -DWITH_UNUSED_CODE"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        build_units(compilers[i], compilers[i], linker);
        expect_own_frames();
        char *frames = all_frames_of("chains", everything);
        cr_expect_null(strstr(frames, ":999"));
        cr_expect_null(strstr(frames, "never_called"));
        free(frames);
    }
}

Test(debug_formats, code_dropped_by_gnu_ld)
{
    expect_no_dropped_lines("g++ -Wl,--gc-sections");
}

Test(debug_formats, code_dropped_by_lld)
{
    require_tools("ld.lld");
    expect_no_dropped_lines("g++ -fuse-ld=lld -Wl,--gc-sections");
}

static void expect_real_functions_only(void)
{
    char *frames = all_frames_of("chains", (struct naming_options){.inlines = true});
    char *real = all_frames_of("chains", (struct naming_options){0});
    cr_expect_not_null(strstr(real, "\nother_unit\n"));
    cr_expect_str_eq(frames, real);
    free(frames);
    free(real);
}

Test(debug_formats, dwo_of_another_build_is_not_used)
{
    build("g++ -g -gsplit-dwarf");
    build_program("g++ -g -gsplit-dwarf -O1 -c $PROGRAMS/chains.cpp -o second.o;"
                  "cp second.dwo first.dwo");
    expect_real_functions_only();
}

Test(debug_formats, dwz_file_of_another_build_is_not_used)
{
    require_tools("dwz");
    build("g++ -g -Dpack=PACK -DHidden=HIDDEN");
    build_program(DWZ "; mv common.debug other.debug");
    build("g++ -g");
    build_program(DWZ "; mv other.debug common.debug");
    char *frames = all_frames_of("chains", everything);
    cr_expect_not_null(strstr(frames, "other_unit:"));
    cr_expect_null(strstr(frames, "PACK"));
    cr_expect_null(strstr(frames, "HIDDEN"));
    free(frames);
}

struct shared_naming {
    struct named_program *program;
    char *frames[4];
};

static void name_in_small_batches(void *context, size_t index)
{
    struct shared_naming *shared = context;
    shared->frames[index] = frames_of_all_code(shared->program, 1, 1 + 7 * index);
}

Test(debug_formats, threads_and_batches_do_not_matter)
{
    build_units("g++ -g -gz", "g++ -g -gsplit-dwarf", "g++ -gz");
    char *alone = all_frames_of("chains", everything);

    struct shared_naming shared = {.program = named_program_open("chains", everything)};
    parallel_for(COUNT_OF(shared.frames), COUNT_OF(shared.frames), name_in_small_batches, &shared);
    named_program_close(shared.program);
    for (size_t i = 0; i < COUNT_OF(shared.frames); i++) {
        cr_expect_str_eq(shared.frames[i], alone);
        free(shared.frames[i]);
    }

    struct named_program *program = named_program_open("chains", everything);
    char *together = frames_of_all_code(program, 4, SIZE_MAX);
    named_program_close(program);
    cr_expect_str_eq(together, alone);
    free(together);
    free(alone);
}
