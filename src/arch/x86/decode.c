/* Reduces what Zydis decodes to a struct instruction. */
#include "arch/x86/x86.h"
#include "base/numbers.h"

#include <Zydis/Zydis.h>

struct decoding {
    const struct arch *arch;
    struct bytes following; /* the bytes after the instruction */
    uint64_t next;          /* their address */
    ZydisDecodedInstruction zydis;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    struct instruction *result;
};

/* The DWARF number of a general register of the full width, or NO_REGISTER. */
static uint8_t whole_register(const struct arch *arch, ZydisRegister name)
{
    bool wide = arch->word_size == 8;
    ZydisRegister first = wide ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_EAX;
    ZydisRegister last = wide ? ZYDIS_REGISTER_R15 : ZYDIS_REGISTER_EDI;
    return name >= first && name <= last ? x86_register_number(arch, name - first) : NO_REGISTER;
}

static uint8_t register_operand(const struct decoding *decoding, size_t index)
{
    const ZydisDecodedOperand *operand = &decoding->operands[index];
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER
               ? whole_register(decoding->arch, operand->reg.value)
               : NO_REGISTER;
}

/* The register of which the operand is the whole or a part. */
static uint8_t enclosing_register(const struct decoding *decoding, size_t index)
{
    const ZydisDecodedOperand *operand = &decoding->operands[index];
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || operand->reg.value > ZYDIS_REGISTER_R15)
        return NO_REGISTER;
    return whole_register(decoding->arch, ZydisRegisterGetLargestEnclosing(
                                              decoding->zydis.machine_mode, operand->reg.value));
}

/* The base of an operand of the form offset(base), or NO_REGISTER. */
static uint8_t memory_base(const struct decoding *decoding, size_t index)
{
    const ZydisDecodedOperand *operand = &decoding->operands[index];
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE ||
        operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
        return NO_REGISTER;
    return whole_register(decoding->arch, operand->mem.base);
}

static bool is_immediate(const struct decoding *decoding, size_t index)
{
    return decoding->operands[index].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

static void emit(const struct decoding *decoding, enum effect_kind kind, uint8_t subject,
                 uint8_t base, int64_t offset)
{
    decoding->result->effects[decoding->result->effect_count++] = (struct effect){
        .kind = (uint8_t)kind,
        .subject = subject,
        .base = base,
        .size = decoding->arch->word_size,
        .offset = offset,
    };
}

static void move_stack(const struct decoding *decoding, int64_t distance)
{
    emit(decoding, EFFECT_MOVE, decoding->arch->sp, decoding->arch->sp, distance);
}

static void push(const struct decoding *decoding, uint8_t subject)
{
    int64_t size = decoding->zydis.operand_width / 8;
    emit(decoding, EFFECT_STORE, subject, decoding->arch->sp, -size);
    move_stack(decoding, -size);
}

static void pop(const struct decoding *decoding, uint8_t subject)
{
    if (subject != NO_REGISTER)
        emit(decoding, EFFECT_LOAD, subject, decoding->arch->sp, 0);
    if (subject != decoding->arch->sp)
        move_stack(decoding, decoding->zydis.operand_width / 8);
}

/* For an instruction whose results do not matter, only where they go. */
static void clobber_outputs(const struct decoding *decoding)
{
    struct instruction *result = decoding->result;
    for (size_t i = 0; i < decoding->zydis.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoding->operands[i];
        if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        uint8_t number = enclosing_register(decoding, i);
        uint8_t base = memory_base(decoding, i);
        if (number != NO_REGISTER) {
            result->clobbered |= REGISTER_BIT(number);
        } else if (base != NO_REGISTER) {
            emit(decoding, EFFECT_STORE, NO_REGISTER, base, operand->mem.disp.value);
            result->effects[result->effect_count - 1].size =
                (uint8_t)MIN(operand->size / 8, UINT8_MAX);
        }
    }
}

static bool describe_move(const struct decoding *decoding)
{
    const ZydisDecodedOperand *operands = decoding->operands;
    uint8_t to = register_operand(decoding, 0);
    uint8_t from = register_operand(decoding, 1);
    uint8_t widened = operands[0].size >= 32 ? enclosing_register(decoding, 0) : NO_REGISTER;
    if (to != NO_REGISTER && from != NO_REGISTER)
        emit(decoding, EFFECT_MOVE, to, from, 0);
    else if (to != NO_REGISTER && memory_base(decoding, 1) != NO_REGISTER)
        emit(decoding, EFFECT_LOAD, to, memory_base(decoding, 1), operands[1].mem.disp.value);
    else if (from != NO_REGISTER && memory_base(decoding, 0) != NO_REGISTER)
        emit(decoding, EFFECT_STORE, from, memory_base(decoding, 0), operands[0].mem.disp.value);
    else if (widened != NO_REGISTER && is_immediate(decoding, 1))
        emit(decoding, EFFECT_CONSTANT, widened, 0,
             to == NO_REGISTER ? (uint32_t)operands[1].imm.value.u : operands[1].imm.value.s);
    else
        return false;
    return true;
}

static bool describe_arithmetic(const struct decoding *decoding)
{
    ZydisMnemonic mnemonic = decoding->zydis.mnemonic;
    uint8_t subject = register_operand(decoding, 0);
    uint8_t other = register_operand(decoding, 1);
    if (subject == NO_REGISTER)
        return false;
    if (is_immediate(decoding, 1)) {
        int64_t value = sign_extend(decoding->operands[1].imm.value.u, 32);
        emit(decoding, mnemonic == ZYDIS_MNEMONIC_AND ? EFFECT_ALIGN : EFFECT_MOVE, subject,
             subject, mnemonic == ZYDIS_MNEMONIC_SUB ? -value : value);
        return true;
    }
    if (other == NO_REGISTER || mnemonic == ZYDIS_MNEMONIC_AND)
        return false;
    emit(decoding, mnemonic == ZYDIS_MNEMONIC_ADD ? EFFECT_ADD : EFFECT_SUBTRACT, subject, subject,
         0);
    decoding->result->effects[0].other = other;
    return true;
}

static bool describe_zeroing(const struct decoding *decoding)
{
    const ZydisDecodedOperand *operands = decoding->operands;
    uint8_t subject = enclosing_register(decoding, 0);
    if (subject == NO_REGISTER || operands[0].size < 32 ||
        subject != enclosing_register(decoding, 1))
        return false;
    emit(decoding, EFFECT_CONSTANT, subject, 0, 0);
    return true;
}

/* It touches a word, which may be a saved register, and leaves it as it was. */
static bool is_probe(const struct decoding *decoding)
{
    return is_immediate(decoding, 1) && decoding->operands[1].imm.value.u == 0;
}

/* A stack probe loops until sp equals a register. Only its last round matters. */
static bool describe_comparison(const struct decoding *decoding)
{
    uint8_t sp = decoding->arch->sp;
    uint8_t first = register_operand(decoding, 0);
    uint8_t second = register_operand(decoding, 1);
    struct bytes next = decoding->following;
    bool loops = next.size >= 2 && next.data[0] == 0x75 && next.data[1] >= 0x80; /* jne back */
    if (loops && first != NO_REGISTER && second != NO_REGISTER && (first == sp || second == sp))
        emit(decoding, EFFECT_MOVE, sp, first == sp ? second : first, 0);
    return true;
}

static bool describe_address(const struct decoding *decoding)
{
    uint8_t subject = register_operand(decoding, 0);
    uint8_t base = memory_base(decoding, 1);
    if (subject == NO_REGISTER || base == NO_REGISTER)
        return false;
    emit(decoding, EFFECT_MOVE, subject, base, decoding->operands[1].mem.disp.value);
    return true;
}

/* Whether the operand is a global variable or a GOT slot, which i386 code reaches through ebx. */
static bool is_fixed_slot(const struct decoding *decoding)
{
    const ZydisDecodedOperand *operand = &decoding->operands[0];
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
        return false;
    return memory_base(decoding, 0) == NO_REGISTER ||
           (operand->mem.base == ZYDIS_REGISTER_EBX && decoding->zydis.raw.disp.size == 32);
}

/* How i386 code learns its own address. With no pop, it calls the function that comes next. */
static bool only_fetches_pc(const struct decoding *decoding)
{
    enum {
        OPCODE_POP = 0x58 /* plus the register */
    };
    return decoding->arch->word_size == 4 && decoding->result->target == decoding->next &&
           decoding->following.size && (decoding->following.data[0] & ~7) == OPCODE_POP;
}

static bool describe_branch(const struct decoding *decoding, enum flow direct, enum flow indirect)
{
    struct instruction *result = decoding->result;
    const ZydisDecodedOperand *operand = &decoding->operands[0];
    if (!is_immediate(decoding, 0)) {
        bool fixed_slot = is_fixed_slot(decoding);
        result->flow = (uint8_t)(direct == FLOW_JUMP && fixed_slot ? FLOW_JUMP_AWAY : indirect);
        return true;
    }
    result->target = decoding->next + operand->imm.value.u;
    if (decoding->arch->word_size == 4)
        result->target = (uint32_t)result->target;
    if (direct == FLOW_CALL && only_fetches_pc(decoding))
        push(decoding, NO_REGISTER);
    else
        result->flow = (uint8_t)direct;
    return true;
}

static bool describe_return(const struct decoding *decoding, int64_t arguments)
{
    const struct arch *arch = decoding->arch;
    decoding->result->flow = FLOW_RETURN;
    decoding->result->return_register = arch->pc;
    emit(decoding, EFFECT_LOAD, arch->pc, arch->sp, 0);
    move_stack(decoding, arch->word_size + arguments);
    return true;
}

/* A retpoline's call stands for the whole of it. */
static bool describe_call(const struct decoding *decoding)
{
    uint8_t length = decoding->zydis.length;
    struct region code = {decoding->following.data - length, decoding->following.size + length, 0};
    enum flow disguised = x86_retpoline_flow(code, 0);
    if (disguised == FLOW_NEXT)
        return describe_branch(decoding, FLOW_CALL, FLOW_CALL_INDIRECT);
    decoding->result->flow = (uint8_t)disguised;
    return disguised != FLOW_RETURN || describe_return(decoding, 0);
}

static bool describe_interrupt(const struct decoding *decoding)
{
    bool calls_kernel =
        decoding->zydis.mnemonic != ZYDIS_MNEMONIC_INT || decoding->operands[0].imm.value.u == 0x80;
    decoding->result->flow = calls_kernel ? FLOW_SYSTEM_CALL : FLOW_STOP;
    decoding->result->clobbered = REGISTER_BIT(RAX);
    return false;
}

/* False if the registers and memory that it writes remain to be noted. */
static bool describe(const struct decoding *decoding)
{
    const struct arch *arch = decoding->arch;
    struct instruction *result = decoding->result;
    if (decoding->zydis.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) {
        result->flow = FLOW_STOP;
        return true;
    }
    switch (decoding->zydis.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return describe_move(decoding);
    case ZYDIS_MNEMONIC_LEA:
        return describe_address(decoding);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_AND:
        return describe_arithmetic(decoding);
    case ZYDIS_MNEMONIC_OR:
        return is_probe(decoding);
    case ZYDIS_MNEMONIC_XOR:
        return is_probe(decoding) || describe_zeroing(decoding);
    case ZYDIS_MNEMONIC_CMP:
        return describe_comparison(decoding);
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFD:
    case ZYDIS_MNEMONIC_PUSHFQ:
        push(decoding,
             decoding->zydis.operand_count_visible ? register_operand(decoding, 0) : NO_REGISTER);
        return true;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ:
        pop(decoding,
            decoding->zydis.operand_count_visible ? register_operand(decoding, 0) : NO_REGISTER);
        return true;
    case ZYDIS_MNEMONIC_LEAVE:
        emit(decoding, EFFECT_MOVE, arch->sp, arch->fp, 0);
        pop(decoding, arch->fp);
        return true;
    case ZYDIS_MNEMONIC_CALL:
        return describe_call(decoding);
    case ZYDIS_MNEMONIC_JMP:
        return describe_branch(decoding, FLOW_JUMP, FLOW_JUMP_INDIRECT);
    case ZYDIS_MNEMONIC_RET:
        return describe_return(decoding,
                               is_immediate(decoding, 0) ? decoding->operands[0].imm.value.s : 0);
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_SYSCALL:
        return describe_interrupt(decoding);
    case ZYDIS_MNEMONIC_SYSENTER:
        result->flow = FLOW_SYSTEM_CALL;
        return true;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        result->flow = FLOW_STOP;
        result->padding = decoding->zydis.mnemonic == ZYDIS_MNEMONIC_INT3;
        return true;
    case ZYDIS_MNEMONIC_NOP:
        result->padding = true;
        return true;
    default:
        if (decoding->zydis.meta.category == ZYDIS_CATEGORY_COND_BR && is_immediate(decoding, 0)) {
            result->conditional = true;
            describe_branch(decoding, FLOW_JUMP, FLOW_JUMP_INDIRECT);
        }
        return false;
    }
}

/* i386 assemblers pad with `lea 0(%esi),%esi` and the like. */
static bool moves_to_itself(const struct instruction *instruction)
{
    const struct effect *effect = &instruction->effects[0];
    return instruction->effect_count == 1 && effect->kind == EFFECT_MOVE &&
           effect->subject == effect->base && effect->offset == 0;
}

static bool changes_flow(const ZydisDecodedInstruction *zydis)
{
    ZydisInstructionCategory category = zydis->meta.category;
    return zydis->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE ||
           category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_INTERRUPT ||
           category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_SYSTEM ||
           category == ZYDIS_CATEGORY_MISC;
}

static bool decode(const struct arch *arch, struct bytes bytes, uint64_t address, bool flow_only,
                   struct instruction *instruction)
{
    bool wide = arch->word_size == 8;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisDecoderContext context;
    struct decoding decoding;
    if (!bytes.size || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, bytes.data,
                                                                   bytes.size, &decoding.zydis)))
        return false;
    uint8_t length = decoding.zydis.length;
    instruction_begin(instruction, length);
    if (flow_only && !changes_flow(&decoding.zydis))
        return true;
    memset(decoding.operands, 0, 2 * sizeof *decoding.operands); /* these are always looked at */
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &decoding.zydis,
                                                 decoding.operands, decoding.zydis.operand_count)))
        return false;
    decoding.arch = arch;
    decoding.following = (struct bytes){bytes.data + length, bytes.size - length};
    decoding.next = address + length;
    decoding.result = instruction;
    if (!describe(&decoding))
        clobber_outputs(&decoding);
    instruction->padding |= moves_to_itself(instruction);
    return true;
}

bool x86_decode(const struct arch *arch, struct bytes bytes, uint64_t address,
                struct instruction *instruction)
{
    return decode(arch, bytes, address, false, instruction);
}

bool x86_decode_flow(const struct arch *arch, struct bytes bytes, uint64_t address,
                     struct instruction *instruction)
{
    return decode(arch, bytes, address, true, instruction);
}
