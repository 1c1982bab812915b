#include "analysis/analysis.h"
#include "analysis/callee.h"
#include "arch/arm_support.h"
#include "arch/x86/pattern.h"
#include "arch/x86/x86.h"
#include "base/memory.h"
#include "support/support.h"

#include <criterion/criterion.h>
#include <elf.h>
#include <inttypes.h>

static struct test_code code_of(const struct arch *arch, struct pattern bytes)
{
    struct test_code code = test_code_of(arch, NULL, 0);
    code.segment = (struct region){(const uint8_t *)bytes.bytes, bytes.size, TEST_CODE_ADDRESS};
    return code;
}

#define CODE(arch, bytes) code_of(arch, (struct pattern)PATTERN(bytes))

Test(x86, a_32_bit_task_on_a_64_bit_kernel_is_i386)
{
    cr_expect_eq(arch_of_task(EM_X86_64, false), &arch_x86_64);
    cr_expect_eq(arch_of_task(EM_X86_64, true), &arch_i386);
    cr_expect_eq(arch_of_machine(EM_386), &arch_i386);
    cr_expect_null(arch_of_machine(EM_RISCV));
}

Test(x86, decodes_64_bit_code)
{
    static const struct decoding decodings[] = {
        {"push %rbx", 0x53, "[rsp-8]=rbx; rsp=rsp-8; next"},
        {"pop %r12", 0x5c41, "r12=[rsp+0]; rsp=rsp+8; next"},
        {"leave", 0xc9, "rsp=rbp+0; rbp=[rsp+0]; rsp=rsp+8; next"},
        {"ret $16", 0x0010c2, "rip=[rsp+0]; rsp=rsp+24; return rip"},
        {"add $-128,%rsp", 0x80c48348, "rsp=rsp-128; next"},
        {"and $-32,%rsp", 0xe0e48348, "rsp=rsp&-32; next"},
        {"sub %rax,%rsp", 0xc42948, "rsp=rsp-rax; next"},
        {"lea -40(%rbp),%rsp", 0xd8658d48, "rsp=rbp-40; next"},
        {"mov %rbx,-8(%rbp)", 0xf85d8948, "[rbp-8]=rbx; next"},
        {"mov %ebx,-8(%rbp)", 0xf85d89, "[rbp-8]=?4; next"},
        {"xor %ebp,%ebp", 0xed31, "rbp=0; next"},
        {"mov %ah,%bl", 0xe388, "rbx=?; next"},
        {"cpuid", 0xa20f, "rax=?; rdx=?; rcx=?; rbx=?; next"},
        {"jne .-2", 0xfc75, "if jump -2"},
        {"jmp *%rax", 0xe0ff, "jump ?"},
        {"orl $0,(%rsp)", 0x00240c83, "next"},
        {"ud2", 0x0b0f, "stop"},
        {"push %es", 0x06, "invalid"},
    };
    expect_decodings(&arch_x86_64, 0, decodings, COUNT_OF(decodings));
}

Test(x86, decodes_32_bit_code)
{
    static const struct decoding decodings[] = {
        {"push -4(%ecx)", 0xfc71ff, "[esp-4]=?4; esp=esp-4; next"},
        {"pop %esi", 0x5e, "esi=[esp+0]; esp=esp+4; next"},
        {"ret $4", 0x0004c2, "eip=[esp+0]; esp=esp+8; return eip"},
        {"int $0x80", 0x80cd, "eax=?; system call"},
    };
    expect_decodings(&arch_i386, 0, decodings, COUNT_OF(decodings));
}

Test(x86, a_call_to_the_next_instruction_fetches_the_pc_only_before_a_pop)
{
    struct instruction call;
    cr_assert(arch_i386.decode((struct bytes){(const uint8_t *)"\xe8\0\0\0\0\x5b", 6}, 0, &call));
    cr_expect_eq(call.flow, FLOW_NEXT);
    cr_assert(arch_i386.decode((struct bytes){(const uint8_t *)"\xe8\0\0\0\0\x53", 6}, 0, &call));
    cr_expect_eq(call.flow, FLOW_CALL);
}

Test(x86, the_fast_decoding_gives_the_same_flow)
{
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        const struct arch *arch = i % 2 ? &arch_i386 : &arch_x86_64;
        const uint64_t words[] = {next_random(&seed), next_random(&seed)};
        struct bytes bytes = {(const uint8_t *)words, sizeof words};
        struct instruction full;
        struct instruction fast;
        if (arch->decode(bytes, 0, &full) &&
            !(x86_decode_flow(arch, bytes, 0, &fast) && fast.length == full.length &&
              fast.flow == full.flow && fast.target == full.target &&
              fast.conditional == full.conditional))
            cr_assert_fail("%016" PRIx64, words[0]);
    }
}

/* Zydis is the oracle for the hand-made matching of calls. */
Test(x86, finds_the_call_before_an_address)
{
    uint64_t seed = 1;
    for (unsigned operand = 0; operand < 0x10000; operand++) {
        uint8_t bytes[16] = {0xff, (uint8_t)operand, (uint8_t)(operand >> 8)};
        memset(bytes + 3, (int)(next_random(&seed) & 0x7f), sizeof bytes - 3);
        struct instruction instruction;
        struct instruction calls[4];
        if (!arch_x86_64.decode((struct bytes){bytes, sizeof bytes}, 0, &instruction))
            continue;
        size_t count = x86_calls_before((struct region){bytes, sizeof bytes, 0}, instruction.length,
                                        calls, COUNT_OF(calls));
        bool found = count && calls[count - 1].length == instruction.length;
        if (found != (instruction.flow == FLOW_CALL_INDIRECT))
            cr_assert_fail("ff %02x %02x", bytes[1], bytes[2]);
    }
}

Test(x86, skipping_to_the_next_call_passes_no_direct_call)
{
    uint64_t seed = 1;
    uint8_t bytes[2000] = {0xe8};
    for (size_t i = 1; i < sizeof bytes; i++)
        bytes[i] = next_random(&seed) % 4 ? 0x90 : 0xe8;
    const struct region code = {bytes, sizeof bytes, 0};
    for (uint64_t offset = 0; offset <= code.size; offset++) {
        struct instruction call;
        uint64_t next = x86_next_call_end(code, offset);
        cr_assert_geq(next, offset);
        cr_assert_eq(next == offset, x86_calls_before(code, offset, &call, 1) == 1);
    }
}

Test(x86, a_direct_call_leads_into_its_module_unless_that_is_jit_code)
{
    struct test_code code = CODE(&arch_x86_64, "\xe8\x05\0\0\0\xe8\0\0\x10\0\xc3");
    struct call_site site = analyse_call_site(&code.view, TEST_CODE_ADDRESS + 5);
    cr_expect(site.kind == CALL_DIRECT && site.target == TEST_CODE_ADDRESS + 10);
    cr_expect_eq(analyse_call_site(&code.view, TEST_CODE_ADDRESS + 4).kind, CALL_NONE);
    cr_expect_eq(analyse_call_site(&code.view, TEST_CODE_ADDRESS + 10).kind, CALL_NONE);
    code.view.is_fragment = true;
    cr_expect_eq(analyse_call_site(&code.view, TEST_CODE_ADDRESS + 10).kind, CALL_ANYWHERE);
}

Test(x86, a_call_reaches_the_last_byte_of_a_long_call)
{
    /* push %rax; call *slot(%rip); ud2; and then another function */
    struct test_code code = CODE(&arch_x86_64, "\x50\xff\x15\0\0\0\0\x0f\x0b\xc3");
    uint64_t start = TEST_CODE_ADDRESS;
    cr_expect(analyse_may_reach(&code.view, start, start + 6, start + 6));
    cr_expect_not(analyse_may_reach(&code.view, start, start + 9, start + 9));
}

#define TRAP "\xf3\x90\x0f\xae\xe8\xeb\xf9"
#define RETPOLINE "\xe8\x07\0\0\0" TRAP "\x48\x89\x04\x24\xc3"
#define RETURN_THUNK "\xe8\x07\0\0\0" TRAP "\x48\x8d\x64\x24\x08\xc3"

/* Whether a call to the code, which is one function, may lead to another module. */
static bool may_leave(struct test_code code)
{
    code.function = (struct code_function){TEST_CODE_ADDRESS, code.segment.size, "f"};
    return analyse_may_reach(&code.view, TEST_CODE_ADDRESS, 0, 0);
}

Test(x86, a_call_may_lead_anywhere_unless_the_code_proves_otherwise)
{
    static const struct {
        const char *what;
        struct pattern code;
        bool may_leave;
    } cases[] = {
        {"a plain function", PATTERN("\x53\xff\xd0\x5b\xc3"), false},
        {"one with a frame pointer", PATTERN("\x55\x48\x89\xe5\xff\xd0\xc9\xc3"), false},
        {"a return thunk", PATTERN(RETURN_THUNK), false},
        {"a retpoline", PATTERN(RETPOLINE), true},
        {"push %rax; ret", PATTERN("\x50\xc3"), true},
        {"add $1,(%rsp); ret", PATTERN("\x48\x83\x04\x24\x01\xc3"), true},
        {"mov %rdi,%rsp; ret", PATTERN("\x48\x89\xfc\xc3"), true},
        {"a landing pad with a tail call", PATTERN("\x53\xff\xd0\x5b\xc3\x5b\xff\xe0"), true},
        {"a patchable entry", PATTERN("\x0f\x1f\x44\0\0\xc3"), true},
        {"one after endbr64", PATTERN("\xf3\x0f\x1e\xfa\x90\x90\x90\x90\x90\xc3"), true},
        {"no instruction", PATTERN("\x06"), true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_eq(may_leave(code_of(&arch_x86_64, cases[i].code)), cases[i].may_leave, "%s",
                     cases[i].what);
}

Test(x86, a_call_may_have_been_written_over_no_ops_within_a_function)
{
    struct test_code code = CODE(&arch_x86_64, "\x0f\x1f\x44\0\0\xc3");
    cr_expect_eq(analyse_call_site(&code.view, TEST_CODE_ADDRESS + 5).kind, CALL_NONE);
    code.function = (struct code_function){TEST_CODE_ADDRESS + 5, 1, "after_padding"};
    cr_expect_eq(analyse_call_site(&code.view, TEST_CODE_ADDRESS + 5).kind, CALL_NONE);
    code.function = (struct code_function){TEST_CODE_ADDRESS, 6, "patchable"};
    cr_expect_eq(analyse_call_site(&code.view, TEST_CODE_ADDRESS + 5).kind, CALL_ANYWHERE);
    cr_expect_eq(analyse_call_site(&code.view, TEST_CODE_ADDRESS + 99).kind, CALL_ANYWHERE,
                 "code that cannot be read");
}

static const char *signal_row_at(struct test_code code, uint64_t offset)
{
    struct row row;
    return code.view.arch->signal_row(&code.view, TEST_CODE_ADDRESS + offset, &row)
               ? describe_row(code.view.arch, &row)
               : "none";
}

Test(x86, signal_trampolines)
{
    struct test_code padded = CODE(&arch_x86_64, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05\x90");
    cr_expect(starts_with(signal_row_at(padded, 0), "cfa=[rsp+160] rax=[rsp+144]"));
    cr_expect(ends_with(signal_row_at(padded, 7), "r15=[rsp+96] rip=[rsp+168]"));
    cr_expect(ends_with(signal_row_at(padded, 9), "rip=[rsp+168]"));
    cr_expect_str_eq(signal_row_at(padded, 1), "none");

    struct test_code old = CODE(&arch_i386, "\x58\xb8\x77\0\0\0\xcd\x80\x55");
    cr_expect(ends_with(signal_row_at(old, 0), "eip=[esp+60]"));
    cr_expect(ends_with(signal_row_at(old, 1), "eip=[esp+56]"));
    cr_expect_str_eq(signal_row_at(old, 8), "none", "the next function starts there");
}

Test(x86, plt_entries_of_each_linker)
{
    enum {
        GOT = 0x20000,
        AT = TEST_CODE_ADDRESS
    };
    static const struct {
        const char *layout;
        const struct arch *arch;
        struct pattern plt;
        struct stub stub;
    } cases[] = {
        {"lazy",
         &arch_x86_64,
         PATTERN("\xff\x25\0\1\0\0\x68\3\0\0\0\xe9\0\0\0\0"),
         {AT, 16, AT + 0x106, 3}},
        {".plt.got",
         &arch_x86_64,
         PATTERN("\xff\x25\0\1\0\0\x66\x90\xff\x25\0\2\0\0\x66\x90"),
         {AT + 8, 8, AT + 0x20e, -1}},
        {".plt.sec",
         &arch_x86_64,
         PATTERN("\xf3\x0f\x1e\xfa\xf2\xff\x25\0\1\0\0\x0f\x1f\x44\0\0"),
         {AT, 16, AT + 0x10b, -1}},
        {"lazy beside .plt.sec",
         &arch_x86_64,
         PATTERN("\xf3\x0f\x1e\xfa\x68\3\0\0\0\xf2\xe9\0\0\0\0\x90"),
         {AT, 16, 0, 3}},
        {"mold",
         &arch_x86_64,
         PATTERN("\xf3\x0f\x1e\xfa\x41\xbb\3\0\0\0\xff\x25\0\1\0\0"),
         {AT, 16, AT + 0x110, 3}},
        {"retpoline",
         &arch_x86_64,
         PATTERN("\x4c\x8b\x1d\0\1\0\0\xe9\0\0\0\0\xcc\xcc\xcc\xcc"),
         {AT, 16, AT + 0x107, -1}},
        {"lazy retpoline",
         &arch_x86_64,
         PATTERN("\x4c\x8b\x1d\0\1\0\0\xe8\0\0\0\0\xe9\0\0\0\0\x68\3\0\0\0"),
         {AT, 32, AT + 0x107, -1}},
        {"i386",
         &arch_i386,
         PATTERN("\xff\x25\0\1\0\0\x68\x18\0\0\0\xe9\0\0\0\0"),
         {AT, 16, 0x100, 3}},
        {"i386 PIC",
         &arch_i386,
         PATTERN("\xff\xa3\xfc\xff\xff\xff\x68\0\0\0\0\xe9\0\0\0\0"),
         {AT, 16, GOT - 4, 0}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stub stub;
        struct region plt = code_of(cases[i].arch, cases[i].plt).segment;
        cr_expect(cases[i].arch->read_stub(plt, GOT, AT + 11, &stub) &&
                      memcmp(&stub, &cases[i].stub, sizeof stub) == 0,
                  "%s", cases[i].layout);
    }
}

static const char *row_at(struct test_code code, uint64_t offset)
{
    struct row row;
    enum analysis_result result =
        analyse_frame(&code.view, TEST_CODE_ADDRESS + offset, false, &row);
    return result == ANALYSIS_FAILED ? "declined" : describe_row(code.view.arch, &row);
}

Test(x86, a_path_into_the_next_function_is_not_believed)
{
    /* call *%rax; then another function: push %rbx; pop %rbx; ret */
    cr_expect_str_eq(row_at(CODE(&arch_x86_64, "\xff\xd0\x53\x5b\xc3"), 0), "declined");
    /* The same with padding, where the other function too runs on: nop; push %rbx; pop; pop; ret */
    cr_expect_str_eq(row_at(CODE(&arch_x86_64, "\xff\xd0\x90\x53\x5b\x5b\xc3"), 0), "declined");
    cr_expect_str_eq(row_at(CODE(&arch_x86_64, "\xff\xd0\x5b\xc3"), 0),
                     "cfa=rsp+16 rbx=[cfa-16] rip=[cfa-8]");
}

Test(x86, a_stack_pointer_that_is_kept_in_the_frame)
{
    /* mov 16(%rsp),%rsi; mov -8(%rsi),%rbx; mov %rsi,%rsp; ret */
    cr_expect_str_eq(
        row_at(CODE(&arch_x86_64, "\x48\x8b\x74\x24\x10\x48\x8b\x5e\xf8\x48\x89\xf4\xc3"), 0),
        "cfa=[rsp+16] rbx=[cfa-16] rip=[cfa-8]");
}

Test(x86, the_only_way_out_may_be_a_jump_table)
{
    /* lea table(%rip),%rdx; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; jmp *%rax; table; pop; ret */
    struct test_code code = CODE(&arch_x86_64, "\x48\x8d\x15\x09\0\0\0\x48\x63\x04\xba\x48\x01\xd0"
                                               "\xff\xe0\x04\0\0\0\x5b\xc3");
    cr_expect_str_eq(row_at(code, 11), "cfa=rsp+16 rbx=[cfa-16] rip=[cfa-8]");
}

/* Finding an entry takes code before it, and a cache for the addresses that are called. */
static const char *row_after_padding(struct pattern bytes, uint64_t offset)
{
    enum {
        PADDING = 128
    };
    char padded[2 * PADDING];
    memset(padded, 0x90, sizeof padded);
    memcpy(padded + PADDING, bytes.bytes, bytes.size);
    struct test_code code = code_of(&arch_x86_64, (struct pattern){padded, PADDING + bytes.size});
    struct callee_cache callees = EMPTY_CALLEE_CACHE;
    code.view.callees = &callees;
    const char *row = row_at(code, PADDING + offset);
    callee_cache_free(&callees);
    return row;
}

/* A caller; then a function: push %rbx; jmp *%rax. What follows it is at offset 9. */
#define AFTER_DISPATCH(bytes) (struct pattern) PATTERN("\xe8\x01\0\0\0\xc3\x53\xff\xe0" bytes)

Test(x86, a_case_that_pushes_is_not_another_function)
{
    /* push $1; pop %rcx; inc %rbx; jmp *%rax */
    struct pattern changes_rbx = AFTER_DISPATCH("\x6a\x01\x59\x48\xff\xc3\xff\xe0");
    cr_expect_str_eq(row_after_padding(changes_rbx, 9), "cfa=rsp+16 rbx=[cfa-16] rip=[cfa-8]");
    /* The same with inc %rcx is a function that makes a tail call. */
    struct pattern keeps_rbx = AFTER_DISPATCH("\x6a\x01\x59\x48\xff\xc1\xff\xe0");
    cr_expect_str_eq(row_after_padding(keeps_rbx, 9), "cfa=rsp+8 rip=[cfa-8]");
}

Test(x86, a_prologue_goes_on_past_a_pc_thunk)
{
    /* Four pushes; call thunk; sub $12,%esp; call *%eax; ud2; thunk: mov (%esp),%ebx; ret */
    struct test_code code = CODE(&arch_i386, "\x55\x57\x56\x53\xe8\x07\0\0\0\x83\xec\x0c\xff\xd0"
                                             "\x0f\x0b\x8b\x1c\x24\xc3");
    cr_expect(starts_with(row_at(code, 12), "cfa=esp+32 ebx=[cfa-20]"));
}

Test(x86, a_case_far_from_its_entry)
{
    /* Pushes rbx, rbp, r12, r13 and r14; call *%rax; jmp *%rax. The cases are all jmp *%rax. */
    static const struct pattern entry = PATTERN("\x53\x55\x41\x54\x41\x55\x41\x56\xff\xd0\xff\xe0");
    static char bytes[10000];
    memcpy(bytes, entry.bytes, entry.size);
    for (size_t i = entry.size; i < sizeof bytes; i++)
        bytes[i] = bytes[i - 2];
    struct test_code code = code_of(&arch_x86_64, (struct pattern){bytes, sizeof bytes});
    cr_expect(starts_with(row_at(code, sizeof bytes - 4), "cfa=rsp+48 rbx=[cfa-16]"));
}

Test(x86, an_indirect_jump_is_a_tail_call_after_an_epilogue)
{
    cr_expect_str_eq(row_after_padding((struct pattern)PATTERN("\x5b\xff\xe0"), 1),
                     "cfa=rsp+8 rip=[cfa-8]");
    cr_expect_str_eq(row_after_padding((struct pattern)PATTERN("\x90\xff\xe0"), 1), "declined");
}

Test(x86, i386_recordings_from_a_64_bit_kernel)
{
    static const char *const names[] = {"i386", "i386-bare"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct command_result result =
            run_command("'%s' -q --symfs '%s/root' '%s/%s.data' | sed 's/^[^;]*;//; s/ [0-9]*$//' "
                        "| grep 'spin$'",
                        PROGRAM, FIXTURES "/x86/made", FIXTURES "/x86/made", names[i]);
        cr_expect_str_eq(result.out, "start;interrupt;restore_plain;handler;spin\n"
                                     "start;interrupt;restore_with_info;handler;spin\n"
                                     "start;with_alloca;realigned;spin\n");
    }
}

static void expect_retpoline(struct test_code code, uint64_t offset, bool has_pushed,
                             uint8_t target)
{
    const struct arch *arch = code.view.arch;
    struct retpoline found;
    cr_expect(arch->retpoline_at(arch, code.segment, TEST_CODE_ADDRESS + offset, &found) &&
                  found.has_pushed == has_pushed && found.target == target,
              "at %" PRIu64, offset);
}

Test(x86, the_call_in_a_retpoline_makes_no_frame)
{
    struct test_code jump = CODE(&arch_x86_64, RETPOLINE "\xc3");
    cr_expect_eq(analyse_call_site(&jump.view, TEST_CODE_ADDRESS + 5).kind, CALL_NONE);
    expect_retpoline(jump, 0, false, RAX);
    expect_retpoline(jump, 12, true, RAX);
    expect_retpoline(jump, 16, true, RAX);
    cr_expect_not(x86_retpoline_at(&arch_x86_64, jump.segment, TEST_CODE_ADDRESS + 17,
                                   &(struct retpoline){0}));
    expect_retpoline(CODE(&arch_x86_64, "\xe8\x07\0\0\0" TRAP "\x4c\x89\x1c\x24\xc3"), 0, false,
                     R11);
    expect_retpoline(CODE(&arch_i386, "\xe8\x07\0\0\0" TRAP "\x89\x0c\x24\xc3"), 15, true, ECX);

    struct test_code leave = CODE(&arch_x86_64, "\x5b" RETURN_THUNK);
    cr_expect_str_eq(row_at(leave, 0), "cfa=rsp+16 rbx=[cfa-16] rip=[cfa-8]");
    expect_retpoline(leave, 1, false, NO_REGISTER);
    expect_retpoline(leave, 13, true, NO_REGISTER);
    expect_retpoline(leave, 18, false, NO_REGISTER);
}
