#include "unwind/sample.h"

#include "unwind/registers.h"
#include "unwind/remark.h"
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

static const struct address_space *code_of(const struct task *task, enum sample_mode mode)
{
    if (mode == SAMPLE_MODE_KERNEL)
        return task->kernel_code;
    return mode == SAMPLE_MODE_USER ? task->code : NULL;
}

static struct site *recorded_site(struct chain_builder *builder, enum sample_mode mode,
                                  uint64_t address, bool is_return)
{
    struct site_cache *sites = builder->sites;
    const struct task *task = builder->input->task;
    const struct address_space *code = code_of(task, mode);
    const struct module *rest = mode == SAMPLE_MODE_KERNEL ? task->kernel : sites->unmapped;
    uint64_t scope = scope_of(code, rest, is_return);
    struct recent_site *recent = recent_site_for(recent_sites_of(sites), scope, address);
    bool is_marked = builder->remark &&
                     builder->remark->marked_frame == builder->kernel_frames + builder->user_frames;
    if (recent->pc == address && recent->scope == scope && !is_marked)
        return recent->site;

    const struct mapping elsewhere = {.module = rest};
    const struct mapping *mapping = address_space_find(code, address);
    /* Where a process has no mapping, one with the same fingerprint may have JIT code. */
    bool lasts = mapping ? !mapping->jit : mode == SAMPLE_MODE_KERNEL;
    struct site_key key = {.offset = address, .is_return = is_return};
    if (is_marked)
        return marked_site(builder, mapping, key);
    struct site *site =
        site_at(sites, key_in_mapping(sites, mapping ?: &elsewhere, key, builder->input->time));
    if (lasts)
        *recent = (struct recent_site){address, scope, .site = site};
    return site;
}

static void add_recorded_frame(struct chain_builder *builder, enum sample_mode mode,
                               uint64_t address, bool is_return)
{
    struct site *site = recorded_site(builder, mode, address, is_return);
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

/* Adds the frames that were recorded, and says whether there is a user stack to walk. */
static bool read_record(struct site_cache *sites, struct unwinding *unwinding)
{
    const struct walk_input *input = &unwinding->input;
    struct frames *frames = &unwinding->frames;
    const struct sample_record *sample = input->sample;
    const struct arch *arch = input->arch;
    uint64_t pc = 0;
    uint64_t sp = 0;
    bool has_dump = arch && sample->stack_capacity &&
                    sampled_register(sample, arch, arch->pc, &pc) &&
                    sampled_register(sample, arch, arch->sp, &sp);

    frames->count = 0;
    struct chain_builder builder = {.sites = sites, .input = input, .frames = frames};
    if (sample->remark_size) {
        unwinding->result = restore_walk(&builder);
        return false;
    }
    add_recorded_chain(&builder, sample->chain, has_dump);

    bool lacks_user_state =
        has_dump || (sample->abi == SAMPLE_ABI_NONE && unwinding->event_has_chain &&
                     builder.kernel_frames && !builder.user_frames);
    unwinding->result = (struct walk_result){
        .outcome = lacks_user_state ? OUTCOME_KERNEL_ONLY : OUTCOME_RECORDED_CHAIN,
        .kernel_frames = builder.kernel_frames,
    };
    unwinding->leaf.pc = pc;
    unwinding->leaf.sp = sp;
    return has_dump && !is_leftover(input, pc, sp);
}

/* False if there turns out to be nothing to walk. */
static bool begin_user_stack(struct site_cache *sites, struct unwinding *unwinding)
{
    const struct walk_input *input = &unwinding->input;
    if (sample_has_skid(input))
        return skid_begin(&unwinding->skid, &unwinding->walk, sites, input, unwinding->leaf,
                          &unwinding->frames);
    walk_begin(&unwinding->walk, sites, input, unwinding->leaf, &unwinding->frames);
    return true;
}

static void end_user_stack(struct site_cache *sites, struct unwinding *unwinding)
{
    struct walk_result *result = &unwinding->result;
    if (sample_has_skid(&unwinding->input))
        skid_end(&unwinding->skid, unwinding->is_walking ? &unwinding->walk : NULL,
                 &unwinding->frames, result);
    else
        walk_end(&unwinding->walk, result);
    if (result->outcome == OUTCOME_BAD_UNWIND_INFO || result->outcome == OUTCOME_UNMAPPED_PC)
        distrust_unproven_copy(sites, array_last(&unwinding->frames), result);
}

void unwind_samples(struct site_cache *sites, struct unwinding *unwindings, size_t count)
{
    struct unwinding *stacks[LOCKSTEP_WALKS];
    struct site_key keys[LOCKSTEP_WALKS];
    size_t stack_count = 0;
    for (struct unwinding *each = unwindings; each < unwindings + count; each++) {
        if (read_record(sites, each)) {
            keys[stack_count] = key_of_sampled_pc(sites, &each->input, each->leaf.pc);
            stacks[stack_count++] = each;
        }
    }
    struct site *leaves[LOCKSTEP_WALKS];
    if (stack_count)
        sites_at(sites, keys, stack_count, leaves);

    struct walk *walks[LOCKSTEP_WALKS];
    size_t walk_count = 0;
    for (size_t i = 0; i < stack_count; i++) {
        stacks[i]->leaf.site = leaves[i];
        stacks[i]->is_walking = begin_user_stack(sites, stacks[i]);
        if (stacks[i]->is_walking)
            walks[walk_count++] = &stacks[i]->walk;
    }
    walk_in_lockstep(sites, walks, walk_count);
    for (size_t i = 0; i < stack_count; i++)
        end_user_stack(sites, stacks[i]);
    for (size_t i = 0; i < count; i++)
        unwindings[i].result.frame_count = (uint32_t)unwindings[i].frames.count;
}
