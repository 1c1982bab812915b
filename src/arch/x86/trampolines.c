/* Code that is returned to without having called: signal trampolines and the ends of fibers. */
#include "arch/x86/pattern.h"
#include "arch/x86/x86.h"
#include "base/memory.h"

#include "arch/code.h"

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
    struct region segment = segment_reaching(code, address);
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

bool x86_is_planted_return(const struct arch *arch, struct region code, uint64_t address)
{
    (void)arch;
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
