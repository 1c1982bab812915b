/* Code that is known by its bytes: signal trampolines, and where fibers end and switch. */
#include "arch/x86/x86.h"
#include "base/memory.h"
#include "base/numbers.h"

enum {
    SWITCH_SIZE = 256, /* of swapcontext's second half, with shadow-stack support */
};

/* In `bytes`, a '?' matches anything. */
struct pattern {
    const char *bytes;
    size_t size;
};

#define PATTERN(bytes)                                                                             \
    {                                                                                              \
        bytes, sizeof(bytes) - 1                                                                   \
    }

static bool matches(struct region code, uint64_t address, struct pattern pattern)
{
    struct bytes found = region_from(code, address);
    if (found.size < pattern.size)
        return false;
    for (size_t i = 0; i < pattern.size; i++) {
        if (pattern.bytes[i] != '?' && (uint8_t)pattern.bytes[i] != found.data[i])
            return false;
    }
    return true;
}

/* A place in a trampoline, and where the kernel's struct sigcontext then lies. */
static const struct signal_place {
    struct pattern code;
    uint8_t word_size;
    uint8_t offset;  /* of the pc in the code */
    uint8_t context; /* from sp */
} signal_places[] = {
#define RETURN_64 PATTERN("\x48\xc7\xc0\x0f\0\0\0\x0f\x05") /* mov $15,%rax; syscall */
#define SHORT_RETURN_64 PATTERN("\xb8\x0f\0\0\0\x0f\x05")   /* mov $15,%eax; syscall */
#define RETURN_32 PATTERN("\xb8\xad\0\0\0\xcd\x80")         /* mov $173,%eax; int $0x80 */
#define OLD_RETURN_32 PATTERN("\x58\xb8\x77\0\0\0\xcd\x80") /* pop; mov $119,%eax; int $0x80 */
    {RETURN_64, 8, 0, 40},       {RETURN_64, 8, 7, 40},       {RETURN_64, 8, 9, 40},
    {SHORT_RETURN_64, 8, 0, 40}, {SHORT_RETURN_64, 8, 5, 40}, {SHORT_RETURN_64, 8, 7, 40},
    {RETURN_32, 4, 0, 160},      {RETURN_32, 4, 5, 160},      {RETURN_32, 4, 7, 160},
    {OLD_RETURN_32, 4, 0, 4},    {OLD_RETURN_32, 4, 1, 0},    {OLD_RETURN_32, 4, 6, 0},
    {OLD_RETURN_32, 4, 8, 0},
};

static void context_row(const struct arch *arch, int64_t context, struct row *row)
{
    /* Each register's word in struct sigcontext, by DWARF number. */
    static const uint8_t words_64[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
    static const uint8_t words_32[] = {11, 10, 9, 8, 7, 6, 5, 4, 14};
    const uint8_t *words = arch->word_size == 8 ? words_64 : words_32;
    *row = (struct row){.return_column = arch->pc, .signal_frame = true};
    for (unsigned number = 0; number <= arch->pc; number++) {
        *(number == arch->sp ? &row->cfa : &row->registers[number]) = (struct rule){
            .kind = RULE_AT_REGISTER,
            .base = arch->sp,
            .offset = context + (int64_t)words[number] * arch->word_size,
        };
    }
}

/* A pc just past a trampoline is in its system call, unless the next function starts there. */
static bool begins_other_code(const struct arch *arch, struct region code, uint64_t address)
{
    struct instruction next;
    return x86_decode(arch, region_from(code, address), address, &next) && !next.padding &&
           next.flow != FLOW_STOP;
}

bool x86_signal_row(const struct code_view *code, uint64_t address, struct row *row)
{
    struct region segment = code->segment_at(code, address);
    if (!segment.size)
        segment = code->segment_at(code, address - 1);
    for (size_t i = 0; i < COUNT_OF(signal_places); i++) {
        const struct signal_place *place = &signal_places[i];
        if (place->word_size == code->arch->word_size &&
            matches(segment, address - place->offset, place->code) &&
            (place->offset < place->code.size ||
             !begins_other_code(code->arch, segment, address))) {
            context_row(code->arch, place->context, row);
            return true;
        }
    }
    return false;
}

bool x86_is_planted_return(struct region code, uint64_t address)
{
    static const struct {
        struct pattern code;
        uint8_t offset;
    } planted[] = {
        /* glibc's __start_context: mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi */
        {PATTERN("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), 0},
        {PATTERN("\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), 0},
        /* The end of i386 glibc's makecontext: lea (%esp,%ebx,4),%esp */
        {PATTERN("\x8d\x24\x9c"), 0},
        /* Go's goexit: nop; call goexit1; nop; int3 */
        {PATTERN("\x90\xe8????\x90\xcc"), 1},
    };
    for (size_t i = 0; i < COUNT_OF(planted); i++) {
        if (matches(code, address - planted[i].offset, planted[i].code))
            return true;
    }
    return false;
}

/*
 * glibc's swapcontext keeps the CFI of its entry after it has loaded the other context's sp. Until
 * it has pushed that context's pc, there is no return address on the stack.
 */
void x86_64_mend_cfi(struct region code, uint64_t address, struct row *row)
{
    static const struct pattern load_sp = PATTERN("\x48\x8b\xa2\xa0\0\0\0");
    static const struct pattern push_pc = PATTERN("\x48\x8b\x8a\xa8\0\0\0\x51");
    if (row->cfa.kind != RULE_REGISTER || row->cfa.base != RSP || row->cfa.offset != 8 ||
        !region_from(code, address).size)
        return;
    const uint8_t *end = code.data + (address - code.address);
    size_t distance = (size_t)MIN(address - code.address, SWITCH_SIZE);
    const uint8_t *load = memmem(end - distance, distance, load_sp.bytes, load_sp.size);
    if (!load || memmem(load, (size_t)(end - load), push_pc.bytes, push_pc.size))
        return;
    row->cfa = (struct rule){.kind = RULE_AT_REGISTER, .base = RDX, .offset = 0xa0};
    row->registers[RIP] = (struct rule){.kind = RULE_AT_REGISTER, .base = RDX, .offset = 0xa8};
}
