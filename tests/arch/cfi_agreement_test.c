/* The rows that the code gives against those of its CFI, at every instruction and after calls. */
#include "analysis/analysis.h"
#include "arch/code.h"
#include "base/numbers.h"
#include "cfi/interpreter.h"
#include "support/support.h"
#include "unwind/module_code.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <inttypes.h>
#include <link.h>

enum knowledge {
    WITH_SYMBOLS,
    STRIPPED,
};

struct tally {
    size_t compared, declined, differing;
    struct text misses;
};

static bool no_function(const struct code_view *code, uint64_t address,
                        struct code_function *function)
{
    (void)code, (void)address, (void)function;
    return false;
}

/* Either may be relative to sp where the other uses the frame pointer; the slots then tell. */
static bool rows_agree(const struct arch *arch, const struct row *cfi, const struct row *ours,
                       bool is_return)
{
    if (cfi->cfa.kind == RULE_REGISTER && ours->cfa.kind == RULE_REGISTER &&
        cfi->cfa.base == ours->cfa.base && cfi->cfa.offset != ours->cfa.offset)
        return false;
    register_set compared = arch->callee_saved | REGISTER_BIT(ours->return_column);
    for (unsigned number = 0; number <= arch->pc; number++) {
        const struct rule *expected = &cfi->registers[number];
        const struct rule *found = &ours->registers[number];
        if (!(compared & REGISTER_BIT(number)))
            continue;
        /* CFI notes a save late, and a restore never. */
        bool differs = found->kind == RULE_AT_CFA ? found->offset != expected->offset
                                                  : found->kind == RULE_SAME && is_return;
        if (found->kind == RULE_UNDEFINED || (expected->kind == RULE_AT_CFA && differs))
            return false;
    }
    return true;
}

static void compare_at(struct module_code *code, uint64_t address, bool is_return,
                       struct tally *tally)
{
    struct fde fde;
    struct row cfi;
    struct row ours;
    if (module_code_find_fde(code, address - is_return, &fde) != CFI_FOUND ||
        !cfi_row_at(&fde, address - is_return, &cfi))
        return;
    tally->compared++;
    enum analysis_result result = analyse_frame(&code->view, address, is_return, &ours);
    bool has_row = result == ANALYSIS_ROW || result == ANALYSIS_FRAME_POINTER;
    if (has_row && rows_agree(code->view.arch, &cfi, &ours, is_return))
        return;
    ++*(has_row ? &tally->differing : &tally->declined);
    text_printf(&tally->misses, " %s %" PRIx64, has_row ? "differs at" : "declines at", address);
}

static struct tally compare_file(const char *path, enum knowledge knowledge, size_t one_in)
{
    struct search_options search = {.buildid_dir = scratch_path("no-cache")};
    struct image_store *store = image_store_create(&search);
    struct image_identity identity = {
        .path = path, .maybe_partial = true, .origin = &(struct origin){0}};
    struct module module = {
        .kind = MODULE_FILE, .path = path, .image = image_store_get(store, &identity)};
    cr_assert_eq(image_open(module.image), IMAGE_USABLE, "%s", path);
    const struct arch *arch = arch_of_machine(image_header(module.image)->elf_machine);
    if (!arch || arch->mode_bit)
        cr_skip_test("the code of this host cannot be read from start to end");
    struct module_code *code = module_code_create(&module, arch);
    if (knowledge == STRIPPED)
        code->view.function_at = no_function;

    struct tally tally = {0};
    struct region text = image_section(module.image, ".text");
    struct code_reader reader = {.code = &code->view};
    uint64_t seed = 1;
    for (uint64_t address = text.address; address < text.address + text.size;) {
        struct instruction instruction;
        if (!read_instruction(&reader, address, &instruction)) {
            address += arch->code_alignment;
            continue;
        }
        if (!instruction.padding && next_random(&seed) % one_in == 0) {
            compare_at(code, address, false, &tally);
            if (is_call(&instruction))
                compare_at(code, address + instruction.length, true, &tally);
        }
        address += instruction.length;
    }
    module_code_destroy(code);
    image_store_destroy(store);
    return tally;
}

static void expect_agreement(const char *path, enum knowledge knowledge, size_t one_in,
                             double most_declined, double most_differing)
{
    struct tally tally = compare_file(path, knowledge, one_in);
    cr_expect_gt(tally.compared, 200);
    cr_expect(percent(tally.declined, tally.compared) <= most_declined &&
                  percent(tally.differing, tally.compared) <= most_differing,
              "%s, of %zu:%s", path, tally.compared, text_string(&tally.misses));
    array_free(&tally.misses);
}

static const char *const shapes[] = {
    FIXTURES "/x86/made/shapes-gcc-64",   FIXTURES "/x86/made/shapes-gcc-32",
    FIXTURES "/x86/made/shapes-clang-64", FIXTURES "/x86/made/shapes-clang-32",
    FIXTURES "/x86/made/shapes-gcc-O0",
};

Test(cfi_agreement, every_instruction_of_every_shape)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        expect_agreement(shapes[i], WITH_SYMBOLS, 1, 0, 0);
}

/* On i386 a case that pushes arguments and never returns looks like a new function. */
Test(cfi_agreement, every_instruction_of_every_shape_without_symbols)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        expect_agreement(shapes[i], STRIPPED, 1, 1, 0);
}

static const char *c_library(void)
{
    void *handle = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *map;
    cr_assert(handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0);
    return map->l_name;
}

/* What differs there is mostly hand-written code whose CFI is false. */
Test(cfi_agreement, the_c_library)
{
    expect_agreement(c_library(), WITH_SYMBOLS, 150, 2, 0.5);
    expect_agreement(c_library(), STRIPPED, 300, 4, 0.5);
}
