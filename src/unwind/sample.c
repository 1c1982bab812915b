#include "unwind/sample.h"

#include "unwind/registers.h"
#include "unwind/remark.h"
#include "unwind/skid.h"
#include "unwind/walk.h"

#include <linux/perf_event.h>

struct chain_builder {
    struct site_cache *sites;
    const struct walk_input *input;
    struct frames *frames;
    uint32_t kernel_frames, user_frames;
    struct remark *remark; /* NULL unless the chain is one that we stored */
};

/* The site that the remark gives the next frame. */
static struct site *marked_site(struct chain_builder *builder, const struct mapping *mapping,
                                struct site_key key)
{
    uint64_t mark = remark_take_mark(builder->remark);
    if (mark == MARK_DISTRUSTED && mapping && mapping->module->kind == MODULE_FILE) {
        key.module = mapping->module;
        key.offset = SITE_DISTRUSTED | (key.offset - mapping->bias);
    } else {
        struct stored_site stored = stored_sites_get(builder->input->task->stored_sites,
                                                     mark - MARK_FIRST_NAME, builder->input->time);
        key.module = stored.module ?: builder->sites->unmapped;
        key.offset = stored.module ? stored.offset + key.is_return : key.offset;
    }
    return site_at(builder->sites, key);
}

static void add_recorded_frame(struct chain_builder *builder, enum sample_mode mode,
                               uint64_t address, bool is_return)
{
    const struct task *task = builder->input->task;
    const struct mapping kernel = {.module = task->kernel};
    const struct mapping *mapping = NULL;
    if (mode == SAMPLE_MODE_KERNEL) {
        mapping = address_space_find(task->kernel_code, address);
        mapping = mapping ? mapping : &kernel;
    } else {
        mapping = mode == SAMPLE_MODE_USER ? address_space_find(task->code, address) : NULL;
    }
    struct site_key key = {.offset = address, .is_return = is_return};
    bool is_marked = builder->remark &&
                     builder->remark->marked_frame == builder->kernel_frames + builder->user_frames;
    struct site *site = is_marked
                            ? marked_site(builder, mapping, key)
                            : site_in_mapping(builder->sites, mapping, key, builder->input->time);
    builder->kernel_frames += mode == SAMPLE_MODE_KERNEL;
    builder->user_frames += mode != SAMPLE_MODE_KERNEL;
    array_push(builder->frames, (struct frame){.site = site, .pc = address});
}

/* One frame stands for all of a guest's, since none of its code is known. */
static void add_guest_frame(struct chain_builder *builder)
{
    struct site_key key = {.module = module_for_kernel_symbol(builder->sites->modules, "[guest]")};
    array_push(builder->frames, (struct frame){.site = site_at(builder->sites, key),
                                               .pc = builder->input->sample->ip});
    builder->kernel_frames++;
}

static enum sample_mode mode_of_marker(uint64_t marker)
{
    if (marker == (uint64_t)PERF_CONTEXT_KERNEL)
        return SAMPLE_MODE_KERNEL;
    return marker == (uint64_t)PERF_CONTEXT_USER ? SAMPLE_MODE_USER : SAMPLE_MODE_OTHER;
}

static void add_recorded_chain(struct chain_builder *builder, struct words chain,
                               bool kernel_part_only)
{
    const struct sample_record *sample = builder->input->sample;
    if (sample->in_guest)
        add_guest_frame(builder);
    enum sample_mode mode = sample->in_guest ? SAMPLE_MODE_OTHER : sample->mode;
    bool is_return = false;
    for (uint32_t i = 0; i < chain.count; i++) {
        uint64_t entry = words_get(chain, i);
        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            mode = mode_of_marker(entry);
            is_return = false;
        } else if (sample->in_guest && mode == SAMPLE_MODE_OTHER) {
            continue;
        } else if (entry && (mode == SAMPLE_MODE_KERNEL || !kernel_part_only)) {
            add_recorded_frame(builder, mode, entry, is_return);
            is_return = true;
        }
    }
    bool wants_ip = sample->mode == SAMPLE_MODE_KERNEL || !kernel_part_only;
    if (wants_ip && sample->ip && builder->kernel_frames + builder->user_frames == 0)
        add_recorded_frame(builder, sample->mode, sample->ip, false);
}

/* A chain that `--format perf` wrote. A remark that does not fit it is ignored. */
static struct walk_result restore_walk(struct chain_builder *builder)
{
    const struct sample_record *sample = builder->input->sample;
    struct remark remark = remark_open((struct bytes){sample->remark, sample->remark_size});
    struct words recorded = sample->chain;
    bool is_walk = remark.is_present && outcome_is_of_walk(remark.outcome);
    for (uint32_t i = 0; is_walk && i < recorded.count; i++)
        if (words_get(recorded, i) == (uint64_t)PERF_CONTEXT_USER)
            recorded.count = i;
    if (!remark.is_present || (is_walk && recorded.count + 1 >= sample->chain.count))
        remark.outcome = OUTCOME_RECORDED_CHAIN;
    builder->remark = &remark;
    add_recorded_chain(builder, recorded, remark.outcome != OUTCOME_RECORDED_CHAIN);
    for (uint32_t i = recorded.count + 1; i < sample->chain.count; i++)
        add_recorded_frame(builder, SAMPLE_MODE_USER, words_get(sample->chain, i), false);
    builder->remark = NULL;
    return (struct walk_result){
        .outcome = remark.outcome,
        .frame_count = builder->kernel_frames + builder->user_frames,
        .kernel_frames = builder->kernel_frames,
        .borrowed_frames =
            remark.borrowed_frames < builder->user_frames ? remark.borrowed_frames : 0,
    };
}

/* Registers that describe no user code: an io_uring worker's, or those of a replaced program. */
static bool is_leftover(const struct walk_input *input, uint64_t pc, uint64_t sp)
{
    if (input->sample->mode != SAMPLE_MODE_KERNEL)
        return false;
    if (pc == 0 && sp == 0)
        return true;
    return input->task->in_exec &&
           (input->sample->stack.size == 0 || !address_space_find(input->task->code, pc));
}

/*
 * A copy that nothing proves to be the recorded build, and whose rule leads to an impossible
 * caller, is most likely another build. Its frame gets an offset at which no file has a name.
 */
static void distrust_unproven_copy(struct site_cache *sites, struct frame *last,
                                   struct walk_result *result)
{
    const struct module *module = last->site->key.module;
    const struct image_header *header =
        module->kind == MODULE_FILE ? image_header(module->image) : NULL;
    if (!header || !header->is_unproven)
        return;
    result->outcome = OUTCOME_FILE_MISMATCH;
    struct site_key key = {.module = module, .is_return = last->site->key.is_return};
    key.offset = SITE_DISTRUSTED | (site_name_offset(last->site) + key.is_return);
    last->site = site_at(sites, key);
}

struct walk_result unwind_sample(struct site_cache *sites, const struct walk_input *input,
                                 bool event_has_chain, struct frames *frames)
{
    const struct sample_record *sample = input->sample;
    const struct arch *arch = input->arch;
    uint64_t pc = 0;
    uint64_t sp = 0;
    bool has_dump = arch && sample->stack_capacity &&
                    sampled_register(sample, arch, arch->pc, &pc) &&
                    sampled_register(sample, arch, arch->sp, &sp);

    size_t first = frames->count;
    struct chain_builder builder = {.sites = sites, .input = input, .frames = frames};
    if (sample->remark_size)
        return restore_walk(&builder);
    add_recorded_chain(&builder, sample->chain, has_dump);

    struct walk_result result = {.kernel_frames = builder.kernel_frames};
    if (has_dump && !is_leftover(input, pc, sp)) {
        if (sample_has_skid(input))
            walk_after_skid(sites, input, pc, sp, frames, &result);
        else
            walk_user_stack(sites, input, pc, sp, frames, &result);
        if (result.outcome == OUTCOME_BAD_UNWIND_INFO || result.outcome == OUTCOME_UNMAPPED_PC)
            distrust_unproven_copy(sites, array_last(frames), &result);
    } else {
        bool lacks_user_state = has_dump || (sample->abi == SAMPLE_ABI_NONE && event_has_chain &&
                                             builder.kernel_frames && !builder.user_frames);
        result.outcome = lacks_user_state ? OUTCOME_KERNEL_ONLY : OUTCOME_RECORDED_CHAIN;
    }
    result.frame_count = (uint32_t)(frames->count - first);
    return result;
}
