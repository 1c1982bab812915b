/* Rules for code that was captured from a running process. */
#include "analysis/analysis.h"
#include "arch/arm_support.h"
#include "arch/x86/pattern.h"
#include "arch/x86/x86.h"

#include <criterion/criterion.h>

/* The rules for the CFA, rbp and the return address at `offset`; "" if there are none. */
static const char *rule_in(enum code_maker maker, struct pattern bytes, uint64_t offset)
{
    struct test_code code = test_code_of(&arch_x86_64, NULL, 0);
    code.segment = (struct region){(const uint8_t *)bytes.bytes, bytes.size, TEST_CODE_ADDRESS};
    code.view.is_fragment = code.view.is_captured = true;
    code.view.maker = maker;
    struct row row;
    if (analyse_frame(&code.view, TEST_CODE_ADDRESS + offset, false, &row) == ANALYSIS_FAILED)
        return "";
    struct row shown = {.cfa = row.cfa, .return_column = RIP};
    shown.registers[RBP] = row.registers[RBP];
    shown.registers[RIP] = row.registers[RIP];
    return describe_row(&arch_x86_64, &shown);
}

#define expect_rule(maker, bytes, offset, rule)                                                    \
    cr_expect_str_eq(rule_in(maker, (struct pattern)PATTERN(bytes), offset), rule)

#define DISPATCH "\x49\xba\1\2\3\4\5\6\0\0\x41\xff\x24\xda"
#define INTERPRETED "cfa=[rbp-8] rbp=[rbp+0] rip=[rbp+8]"

Test(x86_jit, hotspots_interpreter_is_left_by_the_sp_in_its_frame)
{
    expect_rule(MAKER_HOTSPOT, "\x58" DISPATCH, 0, INTERPRETED); /* pop %rax */
    expect_rule(MAKER_ANY, "\x50" DISPATCH, 0, "");
    /* mov %r13,-16(%rbp); jmp *0x58(%rbx) */
    expect_rule(MAKER_HOTSPOT, "\x4c\x89\x6d\xf0\xff\x63\x58", 0, INTERPRETED);
    /* mov -8(%rbp),%rbx; leave; pop %r13; mov %rbx,%rsp; jmp *%r13 */
    expect_rule(MAKER_HOTSPOT, "\x48\x8b\x5d\xf8\xc9\x41\x5d\x48\x8b\xe3\x41\xff\xe5", 0,
                INTERPRETED);
    /* push %rbp; mov %rsp,%rbp; push %r13 */
    expect_rule(MAKER_HOTSPOT, "\x55\x48\x8b\xec\x41\x55" DISPATCH, 0, "cfa=r13+0 rip=[rsp+0]");
}

Test(x86_jit, the_interpreters_return_addresses_are_known_by_what_follows)
{
    static const char entry[] = "\x90\x48\x8b\x65\xf0\x48\xc7\x45\xf0\0\0\0\0";
    struct test_code code = test_code_of(&arch_x86_64, NULL, 0);
    code.segment = (struct region){(const uint8_t *)entry, sizeof entry, TEST_CODE_ADDRESS};
    cr_expect_not(x86_64_resumes_interpreter(&code.view, TEST_CODE_ADDRESS + 1));
    code.view.maker = MAKER_HOTSPOT;
    cr_expect(x86_64_resumes_interpreter(&code.view, TEST_CODE_ADDRESS + 1));
    cr_expect_not(x86_64_resumes_interpreter(&code.view, TEST_CODE_ADDRESS));
}

Test(x86_jit, a_stub_that_jumps_through_a_table_of_methods_has_no_frame)
{
    /* mov (%rdi),%rax; jmp *0x20(%rax), and then jmp *(%rax,%rcx,8) */
    expect_rule(MAKER_ANY, "\x48\x8b\x07\xff\x60\x20", 0, "cfa=rsp+8 rip=[cfa-8]");
    expect_rule(MAKER_ANY, "\x48\x8b\x07\xff\x24\xc8", 0, "");
}

Test(x86_jit, a_return_counts_for_more_than_a_jump_that_may_throw)
{
    /* je 1f; leave; pop %rdx; jmp *%rdx; 1: leave; ret */
    expect_rule(MAKER_ANY, "\x74\x04\xc9\x5a\xff\xe2\xc9\xc3", 0,
                "cfa=rbp+16 rbp=[cfa-16] rip=[cfa-8]");
}

#define EXTEND "\x48\x83\xc4\xe0"    /* add $-32,%rsp */
#define GIVE_BACK "\x48\x83\xc4\x30" /* add $48,%rsp */
#define HEAD "\x41\xc7\x86\x38\xf1\xff\xff\1\0\0\0"
#define LOOP "\x90\x7e\xfd" /* nop; jle back */
#define LEAVE "\xe9\0\1\0\0"
#define IN_TRACE(size) "cfa=rsp+" #size " rbp=[cfa-16] rip=[cfa-8]"

Test(x86_jit, a_luajit_trace_extends_the_interpreters_frame)
{
    expect_rule(MAKER_LUAJIT, HEAD LOOP LEAVE, 11, IN_TRACE(96));
    expect_rule(MAKER_LUAJIT, EXTEND HEAD LOOP LEAVE, 0, IN_TRACE(96));
    expect_rule(MAKER_LUAJIT, EXTEND HEAD LOOP LEAVE, 4, IN_TRACE(128));
    expect_rule(MAKER_LUAJIT, EXTEND HEAD LOOP LEAVE, 18, IN_TRACE(128));
    expect_rule(MAKER_LUAJIT, LOOP LEAVE, 0, "");
}

Test(x86_jit, a_side_trace_has_its_parents_extension_too)
{
    expect_rule(MAKER_LUAJIT, EXTEND HEAD GIVE_BACK LEAVE, 0, IN_TRACE(112));
    expect_rule(MAKER_LUAJIT, EXTEND HEAD GIVE_BACK LEAVE, 15, IN_TRACE(144));
    expect_rule(MAKER_LUAJIT, EXTEND HEAD GIVE_BACK LEAVE, 19, IN_TRACE(96));
    /* One that loops, and then its parent, with a jne to it. */
    expect_rule(MAKER_LUAJIT, HEAD LOOP LEAVE EXTEND HEAD "\x0f\x85\xd8\xff\xff\xff" LOOP LEAVE, 11,
                IN_TRACE(128));
}
