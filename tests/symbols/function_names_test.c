/* A function has one name, whether it is inlined, cloned or known only from DWARF. */
#include "named_program.h"

#include <criterion/criterion.h>

static const struct naming_options with_inlines = {.inlines = true};
static const struct naming_options symbols_only = {0};

static void expect_chain(const char *frames, const char *chain)
{
    char *line = format_string("\n%s\n", chain);
    cr_expect_not_null(strstr(frames, line), "no address has the frames %s", chain);
    free(line);
}

/* Without its symbols a function is spelled from DWARF, just as an inlined call of it would be. */
Test(function_names, dwarf_spells_private_functions_as_their_symbols_do)
{
    build_program("g++ -g -w $PROGRAMS/private.cpp -o private;"
                  "objcopy --wildcard --strip-symbol='_Z*' private bare");
    char *from_symbols = all_frames_of("private", symbols_only);
    char *from_dwarf = all_frames_of("bare", symbols_only);
    expect_chain(from_dwarf, "(anonymous namespace)::Item::operator->");
    expect_chain(from_dwarf, "main::{lambda()#1}::operator()");

    const char *expected = from_symbols;
    for (const char *actual = from_dwarf; *actual;) {
        int actual_length = (int)strcspn(actual, "\n");
        int length = (int)strcspn(expected, "\n");
        cr_assert(length == actual_length && memcmp(actual, expected, (size_t)length) == 0,
                  "%.*s\nis not\n%.*s", actual_length, actual, length, expected);
        actual += length + 1;
        expected += length + 1;
    }
    free(from_symbols);
    free(from_dwarf);
}

Test(function_names, inlined_part_is_named_as_its_function)
{
    const char *dump = build_program(
        "gcc -g -O2 $PROGRAMS/parts.c -o parts -fdump-tree-fnsplit=split.txt; cat split.txt");
    cr_assert_not_null(strstr(dump, "guarded.part.0"));
    char *frames = all_frames_of("parts", with_inlines);
    expect_chain(frames, "guarded");
    cr_expect_null(strstr(frames, "part"));
    expect_chain(frames, "recursive;recursive");
    free(frames);
}

Test(function_names, inlined_call_has_the_alias_that_people_know)
{
    build_program("gcc -g -O2 -U_FORTIFY_SOURCE $PROGRAMS/parts.c -o parts");
    char *frames = all_frames_of("parts", with_inlines);
    expect_chain(frames, "square");
    expect_chain(frames, "square;main");
    free(frames);
}

Test(function_names, plt_stub_is_named_after_its_target)
{
    const char *start = build_program("gcc -g -O2 -U_FORTIFY_SOURCE $PROGRAMS/parts.c -o parts;"
                                      "objdump -d parts | grep '<printf@plt>:$'");
    struct named_program *program = named_program_open("parts", with_inlines);
    char *frames = frames_at(program, strtoull(start, NULL, 16) + 1);
    cr_expect_str_eq(frames, "printf@plt");
    free(frames);
    named_program_close(program);
}

Test(function_names, inlined_d_template_gets_no_cxx_scope)
{
    require_tools("gdc");
    build_program("echo 'module app; T twice(alias f, T)(T x) { return f(f(x)); } "
                  "int run(int x) { return twice!(y => y * y + 1)(x); }' >app.d;"
                  "gdc -g -O2 -fno-weak-templates -fPIC -shared app.d -o app");
    char *frames = all_frames_of("app", with_inlines);
    cr_expect_not_null(strstr(frames, ";app.run"), "%s", frames);
    cr_expect_null(strstr(frames, "::"), "%s", frames);
    free(frames);
}

static char *frames_in_namespaces(unsigned depth)
{
    char *command = format_string(
        "{ yes 'namespace n {' | head -%u;"
        "  echo 'static int inner(int x) { return x * x; }';"
        "  echo 'extern \"C\" int outer(int x) { return inner(x) + 1; }';"
        "  yes '}' | head -%u; } >nested.cpp; g++ -g -O2 -fPIC -shared nested.cpp -o nested",
        depth, depth);
    build_program(command);
    free(command);
    return all_frames_of("nested", with_inlines);
}

Test(function_names, function_in_too_many_scopes_has_its_bare_name)
{
    struct text chain = {0};
    for (unsigned i = 0; i < 120; i++)
        text_append_string(&chain, "n::");
    text_append_string(&chain, "inner;outer");
    char *frames = frames_in_namespaces(120);
    expect_chain(frames, text_string(&chain));
    free(frames);
    array_free(&chain);

    frames = frames_in_namespaces(200);
    expect_chain(frames, "inner;outer");
    free(frames);
}
