/* The walk over arbitrary registers, stack, code and CFI: it ends, and stays in its window. */
#include "base/cursor.h"
#include "fuzz.h"
#include "process/jit.h"
#include "unwind/sample.h"
#include "walk_input.h"

#include <elf.h>

/* In a block of exactly its size, so that a sanitizer sees a read on either side. */
static struct region take_copy(struct cursor *input, size_t size, uint64_t address)
{
    size = MIN(size, input->left);
    uint8_t *copy = allocate(size, 1);
    for (size_t i = 0; i < size; i++)
        copy[i] = cursor_u8(input);
    return (struct region){copy, size, address};
}

static bool holds(struct region region, uint64_t address)
{
    return region_from(region, address).size > 0;
}

static bool are_equal(const struct unwinding *a, const struct unwinding *b)
{
    bool equal = a->result.outcome == b->result.outcome && a->frames.count == b->frames.count;
    for (size_t i = 0; equal && i < a->frames.count; i++) {
        const struct frame *left = &a->frames.items[i];
        const struct frame *right = &b->frames.items[i];
        equal = left->site == right->site && left->rule == right->rule && left->pc == right->pc &&
                left->sp == right->sp && left->cfa == right->cfa;
    }
    return equal && a->result.needed_end == b->result.needed_end;
}

/* The first walk finds each caller, the second finds it remembered, and the third takes no
 * shortcut. */
static void check_walk(struct site_cache *sites, const struct walk_input *input,
                       const struct jit_code *code)
{
    struct walk_trace trace = {0};
    struct unwinding walks[] = {{.input = *input}, {.input = *input}, {.input = *input}};
    walks[2].input.trace = &trace;
    unwind_samples(sites, walks, COUNT_OF(walks));
    struct walk_result traced = walks[2].result;
    fuzz_require(traced.frame_count >= 1 && traced.frame_count <= WALK_MAX_FRAMES + 1);
    fuzz_require(are_equal(&walks[0], &walks[2]) && are_equal(&walks[1], &walks[2]));
    struct region window = {input->sample->stack.data, input->sample->stack.size,
                            traced.window_start};
    struct region instructions = {code->instructions.data, code->instructions.size,
                                  WALK_CODE_ADDRESS};
    ARRAY_FOREACH(read, &trace.reads)
        fuzz_require(read->refused || holds(window, read->address) ||
                     holds(instructions, read->address));
    array_free(&trace.reads);
    array_free(&trace.rejections);
    for (size_t i = 0; i < COUNT_OF(walks); i++)
        array_free(&walks[i].frames);
}

static void walk_in(const struct jit_code *code, const struct arch *arch,
                    const struct sample_record *sample)
{
    struct search_options search = {0};
    struct module_store *modules = module_store_create(&search);
    struct site_store *store = site_store_create();
    struct site_cache sites = site_cache_make(store, modules);
    struct task task = {0};
    address_space_map(&task.code,
                      (struct mapping){
                          .start = WALK_CODE_ADDRESS,
                          .end = WALK_CODE_ADDRESS + code->size,
                          .bias = WALK_CODE_ADDRESS,
                          .module = module_for_jit_code(modules, sites.unmapped, code, NULL),
                      });
    struct walk_input input = {
        .sample = sample, .task = &task, .arch = arch, .stack_limit = UINT32_MAX};
    check_walk(&sites, &input, code);
    address_space_release(task.code);
    site_cache_free(&sites);
    site_store_destroy(store);
    module_store_destroy(modules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint16_t machines[] = {EM_X86_64, EM_386, EM_AARCH64, EM_ARM};
    struct walk_input_header header;
    struct cursor input = cursor_over(data, size, false);
    if (!cursor_take(&input, sizeof header))
        return 0;
    memcpy(&header, data, sizeof header);
    struct jit_code code = {.name = "code", .address = WALK_CODE_ADDRESS};
    code.instructions = take_copy(&input, header.code_size, 0);
    code.size = code.instructions.size;
    code.eh_frame = take_copy(&input, header.cfi_size, header.cfi_address);
    struct region stack = take_copy(&input, input.left, 0);

    struct sample_record sample = {
        .mode = SAMPLE_MODE_USER,
        .has_exact_ip = header.has_exact_ip,
        .abi = SAMPLE_ABI_64,
        .registers = {(const uint8_t *)header.registers, WALK_REGISTER_SLOTS, false},
        .register_mask = ((uint64_t)1 << WALK_REGISTER_SLOTS) - 1,
        .stack = {stack.data, stack.size},
        .stack_capacity = MAX((uint32_t)stack.size + header.stack_is_partial, 1),
    };
    walk_in(&code, arch_of_machine(machines[header.machine % COUNT_OF(machines)]), &sample);
    free((void *)stack.data);
    free((void *)code.eh_frame.data);
    free((void *)code.instructions.data);
    return 0;
}
