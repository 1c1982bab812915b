/* Reduces an instruction's form and numbers to a struct instruction. */
#include "arch/emulator.h"
#include "arch/encoding_cache.h"
#include "arch/x86/form.h"
#include "arch/x86/x86.h"
#include "base/numbers.h"

struct decoding {
    const struct arch *arch;
    const struct x86_form *form;
    struct bytes bytes; /* from the instruction on */
    uint64_t next;      /* the address after it */
    struct instruction *result;
};

static uint8_t register_operand(const struct decoding *decoding, size_t index)
{
    return decoding->form->operands[index].whole;
}

static uint8_t enclosing_register(const struct decoding *decoding, size_t index)
{
    return decoding->form->operands[index].enclosing;
}

static uint8_t memory_base(const struct decoding *decoding, size_t index)
{
    return decoding->form->operands[index].base;
}

static bool is_immediate(const struct decoding *decoding, size_t index)
{
    return decoding->form->operands[index].is_immediate;
}

static int64_t number_in(const struct decoding *decoding, struct x86_field field)
{
    const uint8_t *data = decoding->bytes.data + field.offset;
    return field.size ? sign_extend(load_little_endian(data, field.size), 8U * field.size) : 0;
}

static int64_t immediate(const struct decoding *decoding)
{
    return number_in(decoding, decoding->form->immediate);
}

static int64_t displacement(const struct decoding *decoding)
{
    return number_in(decoding, decoding->form->displacement);
}

static struct bytes following(const struct decoding *decoding)
{
    uint8_t length = decoding->form->length;
    return (struct bytes){decoding->bytes.data + length, decoding->bytes.size - length};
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
    int64_t size = decoding->form->width;
    emit(decoding, EFFECT_STORE, subject, decoding->arch->sp, -size);
    move_stack(decoding, -size);
}

static void pop(const struct decoding *decoding, uint8_t subject)
{
    if (subject != NO_REGISTER)
        emit(decoding, EFFECT_LOAD, subject, decoding->arch->sp, 0);
    if (subject != decoding->arch->sp)
        move_stack(decoding, decoding->form->width);
}

/* For an instruction whose results do not matter, only where they go. */
static void clobber_outputs(const struct decoding *decoding)
{
    const struct x86_form *form = decoding->form;
    struct instruction *result = decoding->result;
    result->clobbered |= form->written;
    if (form->store_base == NO_REGISTER)
        return;
    emit(decoding, EFFECT_STORE, NO_REGISTER, form->store_base,
         displacement(decoding) * form->store_scale);
    result->effects[result->effect_count - 1].size = form->store_size;
}

static bool describe_move(const struct decoding *decoding)
{
    uint8_t to = register_operand(decoding, 0);
    uint8_t from = register_operand(decoding, 1);
    uint8_t widened =
        decoding->form->fills_register ? enclosing_register(decoding, 0) : NO_REGISTER;
    if (to != NO_REGISTER && from != NO_REGISTER)
        emit(decoding, EFFECT_MOVE, to, from, 0);
    else if (to != NO_REGISTER && memory_base(decoding, 1) != NO_REGISTER)
        emit(decoding, EFFECT_LOAD, to, memory_base(decoding, 1), displacement(decoding));
    else if (from != NO_REGISTER && memory_base(decoding, 0) != NO_REGISTER)
        emit(decoding, EFFECT_STORE, from, memory_base(decoding, 0), displacement(decoding));
    else if (widened != NO_REGISTER && is_immediate(decoding, 1))
        emit(decoding, EFFECT_CONSTANT, widened, 0,
             to == NO_REGISTER ? (uint32_t)immediate(decoding) : immediate(decoding));
    else
        return false;
    return true;
}

static bool describe_arithmetic(const struct decoding *decoding)
{
    enum x86_operation operation = decoding->form->operation;
    uint8_t subject = register_operand(decoding, 0);
    uint8_t other = register_operand(decoding, 1);
    if (subject == NO_REGISTER)
        return false;
    if (is_immediate(decoding, 1)) {
        int64_t value = immediate(decoding);
        emit(decoding, operation == X86_AND ? EFFECT_ALIGN : EFFECT_MOVE, subject, subject,
             operation == X86_SUBTRACT ? -value : value);
        return true;
    }
    if (other == NO_REGISTER || operation == X86_AND)
        return false;
    emit(decoding, operation == X86_ADD ? EFFECT_ADD : EFFECT_SUBTRACT, subject, subject, 0);
    decoding->result->effects[0].other = other;
    return true;
}

static bool describe_zeroing(const struct decoding *decoding)
{
    uint8_t subject = enclosing_register(decoding, 0);
    if (subject == NO_REGISTER || !decoding->form->fills_register ||
        subject != enclosing_register(decoding, 1))
        return false;
    emit(decoding, EFFECT_CONSTANT, subject, 0, 0);
    return true;
}

/* It touches a word, which may be a saved register, and leaves it as it was. */
static bool is_probe(const struct decoding *decoding)
{
    return is_immediate(decoding, 1) && immediate(decoding) == 0;
}

/* The register that the instruction compares sp with, or NO_REGISTER. */
static uint8_t compared_with_sp(const struct arch *arch, const struct x86_form *form)
{
    const struct x86_operand *operands = form->operands;
    if (form->operation != X86_COMPARE)
        return NO_REGISTER;
    if (operands[0].whole == arch->sp)
        return operands[1].whole;
    return operands[1].whole == arch->sp ? operands[0].whole : NO_REGISTER;
}

/* A stack probe loops until sp equals a register. Only its last round matters. */
static bool describe_comparison(const struct decoding *decoding)
{
    uint8_t limit = compared_with_sp(decoding->arch, decoding->form);
    struct bytes next = following(decoding);
    if (limit != NO_REGISTER && next.size >= 2 && next.data[0] == 0x75 &&
        next.data[1] >= 0x80) /* jne back */
        emit(decoding, EFFECT_MOVE, decoding->arch->sp, limit, 0);
    return true;
}

static bool describe_address(const struct decoding *decoding)
{
    uint8_t subject = register_operand(decoding, 0);
    uint8_t base = memory_base(decoding, 1);
    if (subject == NO_REGISTER || base == NO_REGISTER)
        return false;
    emit(decoding, EFFECT_MOVE, subject, base, displacement(decoding));
    return true;
}

/* How i386 code learns its own address. With no pop, it calls the function that comes next. */
static bool only_fetches_pc(const struct decoding *decoding)
{
    enum {
        OPCODE_POP = 0x58 /* plus the register */
    };
    return decoding->arch->word_size == 4 && decoding->result->target == decoding->next &&
           following(decoding).size && (following(decoding).data[0] & ~7) == OPCODE_POP;
}

static bool describe_branch(const struct decoding *decoding, enum flow direct, enum flow indirect)
{
    struct instruction *result = decoding->result;
    if (!is_immediate(decoding, 0)) {
        bool fixed_slot = decoding->form->has_fixed_slot;
        result->flow = (uint8_t)(direct == FLOW_JUMP && fixed_slot ? FLOW_JUMP_AWAY : indirect);
        return true;
    }
    result->target = decoding->next + (uint64_t)immediate(decoding);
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
    struct region code = {decoding->bytes.data, decoding->bytes.size, 0};
    enum flow disguised = x86_retpoline_flow(code, 0);
    if (disguised == FLOW_NEXT)
        return describe_branch(decoding, FLOW_CALL, FLOW_CALL_INDIRECT);
    decoding->result->flow = (uint8_t)disguised;
    return disguised != FLOW_RETURN || describe_return(decoding, 0);
}

static bool describe_interrupt(const struct decoding *decoding)
{
    bool calls_kernel =
        decoding->form->operation != X86_INTERRUPT || (uint8_t)immediate(decoding) == 0x80;
    decoding->result->flow = calls_kernel ? FLOW_SYSTEM_CALL : FLOW_STOP;
    decoding->result->clobbered = REGISTER_BIT(RAX);
    return false;
}

/* False if the registers and memory that it writes remain to be noted. */
static bool describe(const struct decoding *decoding)
{
    const struct arch *arch = decoding->arch;
    struct instruction *result = decoding->result;
    switch ((enum x86_operation)decoding->form->operation) {
    case X86_MOVE:
        return describe_move(decoding);
    case X86_ADDRESS:
        return describe_address(decoding);
    case X86_ADD:
    case X86_SUBTRACT:
    case X86_AND:
        return describe_arithmetic(decoding);
    case X86_OR:
        return is_probe(decoding);
    case X86_XOR:
        return is_probe(decoding) || describe_zeroing(decoding);
    case X86_COMPARE:
        return describe_comparison(decoding);
    case X86_PUSH:
        push(decoding, register_operand(decoding, 0));
        return true;
    case X86_POP:
        pop(decoding, register_operand(decoding, 0));
        return true;
    case X86_LEAVE:
        emit(decoding, EFFECT_MOVE, arch->sp, arch->fp, 0);
        pop(decoding, arch->fp);
        return true;
    case X86_CALL:
        return describe_call(decoding);
    case X86_JUMP:
        return describe_branch(decoding, FLOW_JUMP, FLOW_JUMP_INDIRECT);
    case X86_RETURN:
        return describe_return(decoding, (uint16_t)immediate(decoding));
    case X86_INTERRUPT:
    case X86_SYSCALL:
        return describe_interrupt(decoding);
    case X86_SYSENTER:
        result->flow = FLOW_SYSTEM_CALL;
        return true;
    case X86_BREAKPOINT:
    case X86_STOP:
        result->flow = FLOW_STOP;
        result->padding = decoding->form->operation == X86_BREAKPOINT;
        return true;
    case X86_NOP:
        result->padding = true;
        return true;
    case X86_BRANCH:
        result->conditional = true;
        describe_branch(decoding, FLOW_JUMP, FLOW_JUMP_INDIRECT);
        break;
    case X86_OTHER:
        break;
    }
    return false;
}

/* i386 assemblers pad with `lea 0(%esi),%esi` and the like. */
static bool moves_to_itself(const struct instruction *instruction)
{
    const struct effect *effect = &instruction->effects[0];
    return instruction->effect_count == 1 && effect->kind == EFFECT_MOVE &&
           effect->subject == effect->base && effect->offset == 0;
}

static void reduce(const struct arch *arch, const struct x86_form *form, struct bytes bytes,
                   uint64_t address, struct instruction *instruction)
{
    struct decoding decoding = {arch, form, bytes, address + form->length, instruction};
    instruction_begin(instruction, form->length);
    if (!describe(&decoding))
        clobber_outputs(&decoding);
    instruction->padding |= moves_to_itself(instruction);
}

static bool decode(const struct arch *arch, struct bytes bytes, uint64_t address, bool flow_only,
                   struct instruction *instruction)
{
    struct x86_form form;
    if (!x86_read_form(arch, bytes, flow_only, &form))
        return false;
    reduce(arch, &form, bytes, address, instruction);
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

union kept_form {
    struct encoding_form kept;
    struct x86_form form;
};

_Static_assert(sizeof(struct x86_form) <= sizeof(struct encoding_form), "a form must fit");

__attribute__((noinline)) static bool decode_and_keep(const struct code_view *code,
                                                      struct bytes bytes, uint64_t address,
                                                      struct instruction *instruction)
{
    union kept_form new = {0};
    if (!x86_read_form(code->arch, bytes, false, &new.form))
        return false;
    reduce(code->arch, &new.form, bytes, address, instruction);
    /*
     * Whether a comparison with sp is plain depends on what follows it, and whether an `or` changes
     * sp depends on its immediate.
     */
    bool all_are_plain = is_plain(instruction, code->arch) &&
                         compared_with_sp(code->arch, &new.form) == NO_REGISTER &&
                         !(new.form.written &REGISTER_BIT(code->arch->sp));
    encoding_cache_add(code->encodings, (struct bytes){bytes.data, new.form.key_size},
                       (struct encoding){&new.kept, all_are_plain ? new.form.length : 0});
    return true;
}

bool x86_decode_cached(const struct code_view *code, const struct encoding_form *form,
                       struct bytes bytes, uint64_t address, struct instruction *instruction)
{
    if (!form)
        return decode_and_keep(code, bytes, address, instruction);
    reduce(code->arch, &((const union kept_form *)form)->form, bytes, address, instruction);
    return true;
}
