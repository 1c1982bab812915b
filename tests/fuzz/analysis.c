/* Input: a byte that picks the CPU and what is known, two of an offset, then the code. */
#include "analysis/analysis.h"
#include "analysis/callee.h"
#include "arch/encoding_cache.h"
#include "base/cursor.h"
#include "fuzz.h"

#include <elf.h>

enum {
    CPU_BITS = 3,
    IS_RETURN = 1 << 2,
    HAS_FUNCTION = 1 << 3,
    IS_PLT = 1 << 4,
    IS_ENTRY = 1 << 5,
    IS_FRAGMENT = 1 << 6, /* which lies at address 0 */
    IS_THUMB = 1 << 7,
    CODE_ADDRESS = 0x10000,
};

struct input {
    struct code_view view;
    struct region code;
    uint8_t flags;
    uint64_t start; /* with its mode bit */
};

static struct region segment_at(const struct code_view *view, uint64_t address)
{
    struct region code = ((const struct input *)view)->code;
    return region_from(code, address).size ? code : (struct region){0};
}

static struct region section(const struct code_view *view, const char *name)
{
    const struct input *input = (const struct input *)view;
    bool holds_code = strcmp(name, input->flags & IS_PLT ? ".plt" : ".text") == 0;
    return holds_code ? input->code : (struct region){0};
}

static bool function_at(const struct code_view *view, uint64_t address,
                        struct code_function *function)
{
    const struct input *input = (const struct input *)view;
    *function = (struct code_function){input->start, input->code.size, "function"};
    return input->flags & HAS_FUNCTION && region_from(input->code, address).size;
}

static void check_row(const struct row *row)
{
    fuzz_require(row->cfa.kind == RULE_REGISTER || row->cfa.kind == RULE_AT_REGISTER);
    fuzz_require(row->cfa.base < REGISTER_COUNT && row->return_column < REGISTER_COUNT);
    /* The walk would take that for an outermost frame. */
    fuzz_require(row->registers[row->return_column].kind != RULE_UNDEFINED);
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        fuzz_require(row->registers[i].kind <= RULE_REGISTER &&
                     row->registers[i].base < REGISTER_COUNT);
}

static void analyse(const struct input *input, uint64_t address)
{
    const struct code_view *view = &input->view;
    const struct arch *arch = view->arch;
    uint64_t plain = address & ~(uint64_t)arch->mode_bit;
    struct row row = {0};
    enum analysis_result result = analyse_frame(view, address, input->flags & IS_RETURN, &row);
    if (result == ANALYSIS_ROW || result == ANALYSIS_FRAME_POINTER || result == ANALYSIS_STUB)
        check_row(&row);
    if (analyse_frame_from(view, address, input->flags & IS_RETURN ? arch->sp : arch->fp, &row))
        check_row(&row);
    if (analyse_frame_edge(view, input->start, address, &row))
        check_row(&row);
    if (analyse_leaf_return(view, address, &row))
        check_row(&row);
    if (arch->signal_row(view, address, &row))
        check_row(&row);
    if (arch->mend_cfi) {
        entry_row(arch, &row);
        arch->mend_cfi(input->code, plain, &row);
    }
    analyse_restored_registers(view, address);
    analyse_clone_return(view, address);
    analyse_may_reach(view, input->code.address, plain, plain);
    struct call_site site = analyse_call_site(view, address);
    fuzz_require(site.kind != CALL_DIRECT || region_from(input->code, site.target).size);
    struct retpoline retpoline;
    if (arch->retpoline_at && arch->retpoline_at(arch, input->code, plain, &retpoline))
        fuzz_require(retpoline.target == NO_REGISTER || retpoline.target < REGISTER_COUNT);
    struct stub stub;
    if (arch->read_stub(input->code, CODE_ADDRESS, plain, &stub))
        fuzz_require(plain - stub.start < stub.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint16_t machines[CPU_BITS + 1] = {EM_X86_64, EM_386, EM_AARCH64, EM_ARM};
    struct cursor cursor = cursor_over(data, size, HOST_IS_BIG_ENDIAN);
    uint8_t flags = cursor_u8(&cursor);
    uint64_t offset = cursor_u16(&cursor);
    offset %= cursor.left + 1;
    const struct arch *arch = arch_of_machine(machines[flags & CPU_BITS]);
    uint64_t base = flags & IS_FRAGMENT ? 0 : CODE_ADDRESS;
    uint64_t start = base | (flags & IS_THUMB ? arch->mode_bit : 0);
    struct callee_cache callees = EMPTY_CALLEE_CACHE;
    struct input input = {
        .view = {.arch = arch,
                 .entry = flags & IS_ENTRY ? start : 0,
                 .is_fragment = flags & IS_FRAGMENT,
                 .callees = &callees,
                 .encodings = arch->decode_cached ? encoding_cache_create() : NULL,
                 .segment_at = segment_at,
                 .section = section,
                 .function_at = function_at},
        .code = {cursor.next, cursor.left, base},
        .flags = flags,
        .start = start,
    };
    analyse(&input, start + offset);
    encoding_cache_destroy(input.view.encodings);
    callee_cache_free(&callees);
    return 0;
}
