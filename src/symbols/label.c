#include "symbols/label.h"

#include "arch/code.h"
#include "base/numbers.h"

uint64_t label_size(struct image *image, const struct code_symbol *label)
{
    const struct arch *arch = arch_of_machine(image_header(image)->elf_machine);
    if (!arch)
        return label->size;
    struct region code = image_read_only_segment(image, label->address, NULL);
    uint64_t mode = label->is_thumb ? arch->mode_bit : 0;
    uint64_t furthest_target = 0;
    unsigned conditionals_left = 0;
    for (uint64_t offset = 0; offset < label->size;) {
        uint64_t address = label->address + offset;
        struct bytes bytes = region_from(code, address);
        struct instruction instruction;
        if (!bytes.size || !arch->decode(bytes, address | mode, &instruction) ||
            instruction.flow == FLOW_JUMP_INDIRECT || instruction.flow == FLOW_SWITCH)
            break;
        offset += instruction.length;
        uint64_t target = without_mode(arch, instruction.target) - label->address;
        if (instruction.flow == FLOW_JUMP && target < label->size)
            furthest_target = MAX(furthest_target, target);
        if (!falls_through(&instruction) && !conditionals_left && offset > furthest_target)
            return MIN(offset, label->size);
        conditionals_left =
            conditionals_left ? conditionals_left - 1 : instruction.conditional_next;
    }
    return label->size;
}
