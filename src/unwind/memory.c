#include "unwind/memory.h"

#include "unwind/module_code.h"

enum {
    LARGEST_RED_ZONE = 512,
    /* With no mapping to go by, a caller further away than this is taken to be on another stack. */
    LARGEST_FRAME = 64 * 1024 * 1024,
};

static struct bytes file_bytes(const struct frame *frame, uint64_t address)
{
    const struct site *site = frame->site;
    if (!site->code)
        return (struct bytes){0};
    uint64_t own_address = address - frame_load_bias(frame);
    return region_from(site->code->view.segment_at(&site->code->view, own_address), own_address);
}

static enum outcome reason_for_refusal(const struct walk *walk, uint64_t address)
{
    uint64_t start = walk->window.address;
    uint64_t stack_end = walk->input->task->stack.end;
    if (walk->on_other_stack)
        return OUTCOME_OTHER_STACK;
    if (address < start)
        return start - address <= LARGEST_RED_ZONE ? OUTCOME_BELOW_STACK : OUTCOME_OTHER_STACK;
    if (address - start > LARGEST_FRAME ||
        (stack_end && address > stack_end && address - start > 2 * (uint64_t)walk->window.size))
        return OUTCOME_OTHER_STACK;
    return walk->window_is_full ? OUTCOME_STACK_LIMIT : OUTCOME_STACK_UNREADABLE;
}

bool memory_is_on_stack(const struct walk *walk, uint64_t address)
{
    enum outcome reason = reason_for_refusal(walk, address);
    return region_from(walk->window, address).size || reason == OUTCOME_STACK_LIMIT ||
           reason == OUTCOME_STACK_UNREADABLE;
}

static void trace_read(const struct walk *walk, uint64_t address, uint64_t value, bool refused)
{
    if (walk->input->trace)
        array_push(&walk->input->trace->reads,
                   (struct traced_read){(uint32_t)walk_depth(walk), address, value, refused});
}

bool memory_read(struct walk *walk, const struct frame *frame, uint64_t address, size_t size,
                 uint64_t *value)
{
    struct bytes bytes = region_from(walk->window, address);
    bool in_stack = bytes.size >= size;
    if (!in_stack)
        bytes = file_bytes(frame, address);
    bool refused = bytes.size < size;

    *value = 0;
    for (size_t i = 0; i < size && !refused; i++)
        *value |= (uint64_t)bytes.data[i] << (8 * i);
    if (refused)
        walk->outcome = reason_for_refusal(walk, address);
    if (in_stack || (refused && walk->outcome != OUTCOME_OTHER_STACK))
        walk->needed_end = MAX(walk->needed_end, add_saturating(address, size));
    trace_read(walk, address, *value, refused);
    return !refused;
}

uint64_t memory_peek_word(const struct walk *walk, uint64_t address)
{
    struct bytes stack = region_from(walk->window, address);
    if (!stack.data || stack.size < walk->arch->word_size)
        return 0;
    uint64_t value = load_little_endian(stack.data, walk->arch->word_size);
    trace_read(walk, address, value, false);
    return value;
}
