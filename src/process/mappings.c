#include "process/mappings.h"

#include "base/numbers.h"
#include "base/text.h"
#include "process/dates.h"
#include "process/jit.h"

enum {
    SMALLEST_STACK = 16 * 1024,
    MAX_STACK_CANDIDATES = 4096,
};

static const char kernel_name[] = "[kernel.kallsyms]";

static struct mapping extent(uint64_t start, uint64_t length)
{
    return (struct mapping){.start = start, .end = add_saturating(start, length)};
}

static bool names_memory(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "[heap]",
                                           "[stack", "/SYSV",     "[anon",          "/memfd:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(path, prefixes[i]))
            return true;
    return !path[0];
}

static bool is_anonymous(const struct mapping_record *record)
{
    return !record->build_id.size && (names_memory(record->path) || record->huge_pages);
}

bool mapping_is_of_file(const struct mapping_record *record)
{
    return record->path[0] == '/' && !names_memory(record->path) && !is_anonymous(record);
}

static void note_stack_candidate(struct process_memory *memory, const struct mapping_record *record,
                                 struct address_range range)
{
    if (strcmp(record->path, "[stack]") == 0) {
        memory->main_stack = range;
    } else if (record->length >= SMALLEST_STACK) {
        size_t index = memory->candidates_seen++ % MAX_STACK_CANDIDATES;
        if (index == memory->stack_candidates.count)
            array_resize(&memory->stack_candidates, index + 1);
        memory->stack_candidates.items[index] = range;
    }
}

struct address_range process_memory_stack(const struct process_memory *memory, uint64_t sp)
{
    if (sp >= memory->main_stack.start && sp < memory->main_stack.end)
        return memory->main_stack;
    for (size_t age = 1; age <= memory->stack_candidates.count; age++) {
        size_t index = (memory->candidates_seen - age) % MAX_STACK_CANDIDATES;
        struct address_range range = memory->stack_candidates.items[index];
        if (sp >= range.start && sp < range.end)
            return range;
    }
    return (struct address_range){0};
}

const struct module *process_memory_anonymous(struct process_memory *memory,
                                              const struct mapping_context *context, int32_t pid)
{
    if (memory->anonymous)
        return memory->anonymous;
    struct jit_start start = {
        .pid = pid,
        .time = memory->inherited ? memory->forked_at : context->time,
        .parent = memory->inherited ? memory->inherited->jit : NULL,
        .first_sample_time = recording_info(context->recording)->first_sample_time,
        .clock_is_monotonic = recording_info(context->recording)->clock_is_monotonic,
    };
    memory->anonymous = module_for_anonymous_code(context->modules, context->origin, start);
    jit_process_set_runtimes(memory->anonymous->jit, memory->runtimes);
    if (memory->inherited)
        address_space_replace_jit(&memory->code, memory->anonymous);
    memory->inherited = NULL;
    return memory->anonymous;
}

/* Without randomisation the stack ends within a page of a multiple of 4 GiB. */
static bool is_at_random_address(const struct process_memory *memory, const struct mapping *mapping)
{
    uint64_t stack_end = memory->main_stack.end;
    bool is_fixed_layout = stack_end && (uint32_t)(stack_end + SMALLEST_PAGE) <= SMALLEST_PAGE;
    return mapping->start > UINT32_MAX && !is_fixed_layout;
}

static void map_anonymous_code(struct process_memory *memory, const struct mapping_context *context,
                               const struct mapping_record *record)
{
    struct mapping mapping = extent(record->start, record->length);
    mapping.module = mapping.jit = process_memory_anonymous(memory, context, record->pid);
    if (is_at_random_address(memory, &mapping))
        jit_process_add_region(mapping.jit->jit, (struct jit_range){record->start, record->length});
    address_space_map(&memory->code, mapping);
}

static void map_data(struct process_memory *memory, const struct mapping_record *record)
{
    struct mapping hole = extent(record->start, record->length);
    bool anonymous = is_anonymous(record);
    if (anonymous)
        note_stack_candidate(memory, record, (struct address_range){hole.start, hole.end});
    const struct mapping *old = address_space_overlap(memory->code, hole.start, hole.end - 1);
    /* A JIT makes its code writable for a while, with frames in it still on the stack. */
    if (old && !(anonymous && old->module->kind == MODULE_ANONYMOUS))
        address_space_map(&memory->code, hole);
}

/* Its 32-bit tasks have a vdso of their own, which the mapping record does not tell apart. */
static bool kernel_is_64_bit(const struct mapping_context *context)
{
    const char *architecture = recording_info(context->recording)->architecture;
    return architecture && strstr(architecture, "64");
}

static void map_file(struct process_memory *memory, const struct mapping_context *context,
                     const struct mapping_record *record)
{
    struct mapping mapping = extent(record->start, record->length);
    bool is_vdso = strcmp(record->path, "[vdso]") == 0;
    struct image_identity identity = {
        .path = record->path,
        .build_id = record->build_id,
        .device = record->device,
        .inode = record->inode,
        .generation = record->generation,
        .file_offset = is_vdso ? 0 : record->file_offset,
        .length = record->length,
        .maybe_partial = record->synthesized,
        .low_addresses = mapping.end - 1 <= UINT32_MAX,
        .pid = record->pid,
        .origin = context->origin,
        .kernel_build_id = context->kernel_build_id,
    };
    date_mapping(&identity, recording_info(context->recording), context->time);
    if (is_vdso && identity.low_addresses && kernel_is_64_bit(context))
        identity.build_id = recording_build_id(context->recording, "[vdso32]");
    memory->runtimes |= runtime_of_file(record->path);
    if (memory->anonymous)
        jit_process_set_runtimes(memory->anonymous->jit, memory->runtimes);
    mapping.bias = mapping.start - identity.file_offset;
    mapping.module = module_for_file(context->modules, &identity);
    /* .NET also lists the code that it runs from PE files. */
    if (record->changeable || ends_with(record->path, ".dll") ||
        (memory->has_jitdump && !record->build_id.size && !is_vdso &&
         image_open(mapping.module->image) == IMAGE_BROKEN))
        mapping.jit = process_memory_anonymous(memory, context, record->pid);
    if (!memory->remapping.program)
        memory->remapping.program = mapping.module;
    address_space_map(&memory->code, mapping);
}

void process_memory_map(struct process_memory *memory, const struct mapping_context *context,
                        const struct mapping_record *record)
{
    bool anonymous = is_anonymous(record);
    if (anonymous && is_copy_of_text(&memory->remapping, memory->code, record))
        return;
    struct mapping_record text;
    if (!anonymous && find_replaced_text(&memory->remapping, memory->code, record, &text))
        map_file(memory, context, &text);
    remapping_observe(&memory->remapping, &memory->code, record, anonymous);

    if (!record->executable) {
        map_data(memory, record);
    } else if (jit_is_dump_path(record->path)) {
        memory->has_jitdump = true;
        jit_process_add_dump(process_memory_anonymous(memory, context, record->pid)->jit,
                             record->path, context->time, recording_info(context->recording));
    } else if (anonymous) {
        map_anonymous_code(memory, context, record);
    } else {
        map_file(memory, context, record);
    }
}

struct process_memory process_memory_fork(const struct process_memory *parent, uint64_t time)
{
    return (struct process_memory){.code = address_space_retain(parent->code),
                                   .runtimes = parent->runtimes,
                                   .inherited = parent->anonymous ?: parent->inherited,
                                   .forked_at = parent->inherited ? parent->forked_at : time,
                                   .has_jitdump = parent->has_jitdump,
                                   .remapping = parent->remapping,
                                   .main_stack = parent->main_stack};
}

void process_memory_forget_stacks(struct process_memory *memory)
{
    array_free(&memory->stack_candidates);
    memory->candidates_seen = 0;
}

void process_memory_free(struct process_memory *memory)
{
    address_space_release(memory->code);
    array_free(&memory->stack_candidates);
    *memory = (struct process_memory){0};
}

static struct kernel_code describe_kernel(const struct mapping_context *context)
{
    return (struct kernel_code){
        .build_id = recording_build_id(context->recording, kernel_name),
        .origin = *context->origin,
        .recorded_kallsyms = recording_info(context->recording)->kallsyms_path,
    };
}

const struct module *kernel_memory_kernel(struct kernel_memory *memory,
                                          const struct mapping_context *context)
{
    if (!memory->kernel)
        memory->kernel = module_for_kernel(context->modules, kernel_name, describe_kernel(context));
    return memory->kernel;
}

void kernel_memory_map(struct kernel_memory *memory, const struct mapping_context *context,
                       const struct mapping_record *record)
{
    struct kernel_code code = describe_kernel(context);
    code.start = record->start;
    code.length = record->length;
    if (starts_with(record->path, kernel_name)) {
        /* Its extent is wrong in old recordings, so it stays out of the address space. */
        if (record->build_id.size)
            code.build_id = record->build_id;
        code.reference_symbol = record->path + strlen(kernel_name);
        code.reference_address = record->file_offset;
        memory->kernel = module_for_kernel(context->modules, kernel_name, code);
        return;
    }
    code.build_id = record->build_id;
    code.kernel = kernel_memory_kernel(memory, context);
    struct mapping mapping = extent(record->start, record->length);
    mapping.module = module_for_kernel(context->modules, record->path, code);
    address_space_map(&memory->code, mapping);
}

void kernel_memory_map_symbol(struct kernel_memory *memory, const struct mapping_context *context,
                              const struct kernel_symbol_record *record)
{
    struct mapping mapping = extent(record->start, record->length);
    if (!record->removed)
        mapping.module = module_for_kernel_symbol(context->modules, record->name);
    address_space_map(&memory->code, mapping);
}
