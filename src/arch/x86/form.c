#include "arch/x86/form.h"

#include "arch/x86/x86.h"
#include "base/memory.h"
#include "base/numbers.h"

#include <Zydis/Zydis.h>

static uint8_t whole_register(const struct arch *arch, ZydisRegister name)
{
    bool wide = arch->word_size == 8;
    ZydisRegister first = wide ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_EAX;
    ZydisRegister last = wide ? ZYDIS_REGISTER_R15 : ZYDIS_REGISTER_EDI;
    return name >= first && name <= last ? x86_register_number(arch, name - first) : NO_REGISTER;
}

static bool is_unindexed_memory(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE;
}

static const struct x86_operand no_operand = {NO_REGISTER, NO_REGISTER, NO_REGISTER, false};

static struct x86_operand read_operand(const struct arch *arch, ZydisMachineMode mode,
                                       const ZydisDecodedOperand *operand)
{
    struct x86_operand result = no_operand;
    result.is_immediate = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value <= ZYDIS_REGISTER_R15) {
        result.whole = whole_register(arch, operand->reg.value);
        result.enclosing =
            whole_register(arch, ZydisRegisterGetLargestEnclosing(mode, operand->reg.value));
    } else if (is_unindexed_memory(operand) && operand->mem.segment != ZYDIS_REGISTER_FS &&
               operand->mem.segment != ZYDIS_REGISTER_GS) {
        result.base = whole_register(arch, operand->mem.base);
    }
    return result;
}

static void read_operands(const struct arch *arch, const ZydisDecodedInstruction *zydis,
                          const ZydisDecodedOperand *operands, struct x86_form *form)
{
    for (size_t i = 0; i < zydis->operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        struct x86_operand read = read_operand(arch, zydis->machine_mode, operand);
        if (i < MIN(zydis->operand_count_visible, COUNT_OF(form->operands)))
            form->operands[i] = read;
        if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        if (read.enclosing != NO_REGISTER) {
            form->written |= (uint32_t)REGISTER_BIT(read.enclosing);
        } else if (read.base != NO_REGISTER) {
            form->store_base = read.base;
            form->store_size = (uint8_t)MIN(operand->size / 8, UINT8_MAX);
            form->store_scale = zydis->raw.disp.value
                                    ? (uint8_t)(operand->mem.disp.value / zydis->raw.disp.value)
                                    : operand->mem.disp.has_displacement;
        }
    }
    if (!zydis->operand_count)
        return;
    form->fills_register = operands->size >= 32;
    /* i386 code reaches its GOT through ebx. */
    form->has_fixed_slot =
        is_unindexed_memory(operands) &&
        (form->operands[0].base == NO_REGISTER ||
         (operands->mem.base == ZYDIS_REGISTER_EBX && zydis->raw.disp.size == 32));
}

static void find_fields(const ZydisDecodedInstruction *zydis, struct x86_form *form)
{
    form->displacement = (struct x86_field){zydis->raw.disp.offset, zydis->raw.disp.size / 8};
    form->immediate = (struct x86_field){zydis->raw.imm[0].offset, zydis->raw.imm[0].size / 8};
    /* In the others, the last byte is an opcode, or a displacement of 0 hides its scale. */
    bool ends_in_numbers = zydis->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
                           zydis->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
    form->key_size = zydis->length;
    if (ends_in_numbers && form->displacement.size)
        form->key_size = form->displacement.offset;
    else if (ends_in_numbers && form->immediate.size)
        form->key_size = form->immediate.offset;
}

static enum x86_operation operation_of(const ZydisDecodedInstruction *zydis,
                                       const struct x86_form *form)
{
    static const uint8_t operations[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
        [ZYDIS_MNEMONIC_MOV] = X86_MOVE,          [ZYDIS_MNEMONIC_LEA] = X86_ADDRESS,
        [ZYDIS_MNEMONIC_ADD] = X86_ADD,           [ZYDIS_MNEMONIC_SUB] = X86_SUBTRACT,
        [ZYDIS_MNEMONIC_AND] = X86_AND,           [ZYDIS_MNEMONIC_OR] = X86_OR,
        [ZYDIS_MNEMONIC_XOR] = X86_XOR,           [ZYDIS_MNEMONIC_CMP] = X86_COMPARE,
        [ZYDIS_MNEMONIC_PUSH] = X86_PUSH,         [ZYDIS_MNEMONIC_PUSHFD] = X86_PUSH,
        [ZYDIS_MNEMONIC_PUSHFQ] = X86_PUSH,       [ZYDIS_MNEMONIC_POP] = X86_POP,
        [ZYDIS_MNEMONIC_POPFD] = X86_POP,         [ZYDIS_MNEMONIC_POPFQ] = X86_POP,
        [ZYDIS_MNEMONIC_LEAVE] = X86_LEAVE,       [ZYDIS_MNEMONIC_CALL] = X86_CALL,
        [ZYDIS_MNEMONIC_JMP] = X86_JUMP,          [ZYDIS_MNEMONIC_RET] = X86_RETURN,
        [ZYDIS_MNEMONIC_INT] = X86_INTERRUPT,     [ZYDIS_MNEMONIC_SYSCALL] = X86_SYSCALL,
        [ZYDIS_MNEMONIC_SYSENTER] = X86_SYSENTER, [ZYDIS_MNEMONIC_INT3] = X86_BREAKPOINT,
        [ZYDIS_MNEMONIC_HLT] = X86_STOP,          [ZYDIS_MNEMONIC_UD0] = X86_STOP,
        [ZYDIS_MNEMONIC_UD1] = X86_STOP,          [ZYDIS_MNEMONIC_UD2] = X86_STOP,
        [ZYDIS_MNEMONIC_NOP] = X86_NOP,
    };
    if (zydis->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return X86_STOP;
    if (zydis->meta.category == ZYDIS_CATEGORY_COND_BR && form->operands[0].is_immediate)
        return X86_BRANCH;
    return operations[zydis->mnemonic];
}

static bool changes_flow(const ZydisDecodedInstruction *zydis)
{
    ZydisInstructionCategory category = zydis->meta.category;
    return zydis->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE ||
           category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_INTERRUPT ||
           category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_SYSTEM ||
           category == ZYDIS_CATEGORY_MISC;
}

bool x86_read_form(const struct arch *arch, struct bytes bytes, bool flow_only,
                   struct x86_form *form)
{
    bool wide = arch->word_size == 8;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisDecoderContext context;
    ZydisDecodedInstruction zydis;
    if (!bytes.size || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, bytes.data,
                                                                   bytes.size, &zydis)))
        return false;
    *form = (struct x86_form){
        .length = zydis.length,
        .operands = {no_operand, no_operand},
        .store_base = NO_REGISTER,
    };
    if (flow_only && !changes_flow(&zydis))
        return true;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeOperands(&decoder, &context, &zydis, operands, zydis.operand_count)))
        return false;
    form->width = zydis.operand_width / 8;
    read_operands(arch, &zydis, operands, form);
    form->operation = (uint8_t)operation_of(&zydis, form);
    find_fields(&zydis, form);
    return true;
}
