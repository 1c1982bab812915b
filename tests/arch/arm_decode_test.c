#include "arch/arm/arm.h"
#include "arch/arm_support.h"
#include "base/memory.h"

#include <criterion/criterion.h>

Test(arm_decode, a32)
{
    static const struct decoding decodings[] = {
        {"push {r4, lr}", 0xe92d4010, "sp=sp-8; [sp+0]=r4; [sp+4]=lr; next"},
        {"pop {r4, pc}", 0xe8bd8010, "r4=[sp+0]; pc=[sp+4]; sp=sp+8; return pc"},
        {"pop {r8, lr}", 0xe8bd4100, "r8=[sp+0]; lr=[sp+4]; sp=sp+8; next"},
        {"ldr pc, [sp], #4", 0xe49df004, "pc=[sp+0]; sp=sp+4; return pc"},
        {"strd r4, r5, [sp, #-16]!", 0xe16d41f0, "sp=sp-16; [sp+0]=r4; [sp+4]=r5; next"},
        {"ldm r0, {r0, r1}", 0xe8900003, "r1=[r0+4]; r0=[r0+0]; next"},
        {"vpush {d8-d9}", 0xed2d8b04, "sp=sp-16; [sp+0]=?16; next"},
        {"vpop {d8}", 0xecbd8b02, "sp=sp+8; next"},
        {"vld1.8 {d0}, [r4]!", 0xf424070d, "r4=?; next"},
        {"vmov r4, r5, d0", 0xec554b10, "r4=?; r5=?; next"},
        {"vmrs APSR_nzcv, fpscr", 0xeef1fa10, "next"},
        {"strb r0, [sp, #3]", 0xe5cd0003, "[sp+3]=?1; next"},
        {"ldrh r4, [r1, #2]", 0xe1d140b2, "r4=?; next"},
        {"strex r4, r1, [r2]", 0xe1824f91, "r4=?; next"},
        {"pld [r1, #64]", 0xf5d1f040, "next"},
        {"sub sp, #24", 0xe24dd018, "sp=sp-24; next"},
        {"sub sp, sp, #4992", 0xe24ddd4e, "sp=sp-4992; next"},
        {"add r7, sp, #8", 0xe28d7008, "r7=sp+8; next"},
        {"mov sp, r7", 0xe1a0d007, "sp=r7+0; next"},
        {"sub sp, sp, r3", 0xe04dd003, "sp=sp-r3; next"},
        {"bic r4, r4, #63", 0xe3c4403f, "r4=r4&-64; next"},
        {"movw r3, #5000", 0xe3013388, "r3=5000; next"},
        {"movt r3, #0xffff", 0xe34f3fff, "r3=r3&65535; r3=r3-65536; next"},
        {"add r3, pc", 0xe083300f, "r3=?; next"},
        {"umull r4, r5, r0, r1", 0xe0854190, "r4=?; r5=?; next"},
        {"udiv r6, r0, r1", 0xe736f110, "r6=?; next"},
        {"cmp r8, #1", 0xe3580001, "next"},
        {"bx lr", 0xe12fff1e, "return lr"},
        {"bx r3", 0xe12fff13, "jump ?"},
        {"blx r3", 0xe12fff33, "call ?"},
        {"svc #0", 0xef000000, "r0=?; system call"},
        {"udf #255", 0xe7f00fff, "stop"},
        {"popeq {r4, pc}", 0x08bd8010, "r4=[sp+0]; pc=[sp+4]; sp=sp+8; if return pc"},
        {"push {fp, pc}", 0xe92d8800, "sp=sp-8; [sp+0]=r11; [sp+4]=?4; next"},
        {"ldmdb fp, {fp, sp, pc}", 0xe91ba800, "sp=[r11-8]; pc=[r11-4]; r11=[r11-12]; return pc"},
        {"ldmib sp, {r4, r5}", 0xe99d0030, "r4=[sp+4]; r5=[sp+8]; next"},
        {"ldr r0, [pc, #-8]", 0xe51f0008, "r0=-450953208; next"},
        {"mov pc, lr", 0xe1a0f00e, "return lr"},
        {"ldr pc, [ip, #8]!", 0xe5bcf008, "r12=r12+8; jump away"},
        {"addls pc, pc, r0, lsl #2", 0x908ff100, "if switch"},
        {"ldrls pc, [pc, r0, lsl #2]", 0x979ff100, "if switch"},
        {"add pc, pc, r3, lsl #1", 0xe08ff083, "switch"},
        {"add pc, ip, pc", 0xe08cf00f, "switch"},
        {"ldr pc, [pc, #-4]", 0xe51ff004, "jump away"},
        {"ldr pc, [lr, #8]!", 0xe5bef008, "lr=lr+8; jump away"},
        {"ldr pc, [ip, #0]!", 0xe5bcf000, "jump away"},
        {"ldr pc, [ip], #4", 0xe49cf004, "r12=r12+4; jump ?"},
        {"ldr pc, [r4]", 0xe594f000, "jump ?"},
        {"ldm r4!, {r0, pc}", 0xe8b48001, "r0=[r4+0]; r4=r4+8; jump ?"},
        {"blne .-8", 0x1bfffffc, "if call -8"},
        {"blx .+10", 0xfb000000, "call +11"},
    };
    expect_decodings(&arch_arm, 0, decodings, COUNT_OF(decodings));
}

/* A target in Thumb code is odd. */
Test(arm_decode, thumb)
{
    static const struct decoding decodings[] = {
        {"push {r4, lr}", 0xb510, "sp=sp-8; [sp+0]=r4; [sp+4]=lr; next"},
        {"pop {r4, pc}", 0xbd10, "r4=[sp+0]; pc=[sp+4]; sp=sp+8; return pc"},
        {"pop {r8, lr}", 0x4100e8bd, "r8=[sp+0]; lr=[sp+4]; sp=sp+8; next"},
        {"ldr pc, [sp], #4", 0xfb04f85d, "pc=[sp+0]; sp=sp+4; return pc"},
        {"strd r4, r5, [sp, #-16]!", 0x4504e96d, "sp=sp-16; [sp+0]=r4; [sp+4]=r5; next"},
        {"ldm r0, {r0, r1}", 0xc803, "r1=[r0+4]; r0=[r0+0]; next"},
        {"vpush {d8-d9}", 0x8b04ed2d, "sp=sp-16; [sp+0]=?16; next"},
        {"vpop {d8}", 0x8b02ecbd, "sp=sp+8; next"},
        {"vld1.8 {d0}, [r4]!", 0x070df924, "r4=?; next"},
        {"vmov r4, r5, d0", 0x4b10ec55, "r4=?; r5=?; next"},
        {"vmrs APSR_nzcv, fpscr", 0xfa10eef1, "next"},
        {"strb r0, [sp, #3]", 0x0003f88d, "[sp+3]=?1; next"},
        {"ldrh r4, [r1, #2]", 0x884c, "r4=?; next"},
        {"strex r4, r1, [r2]", 0x1400e842, "r4=?; next"},
        {"pld [r1, #64]", 0xf040f891, "next"},
        {"sub sp, #24", 0xb086, "sp=sp-24; next"},
        {"sub sp, sp, #4992", 0x5d9cf5ad, "sp=sp-4992; next"},
        {"add r7, sp, #8", 0xaf02, "r7=sp+8; next"},
        {"mov sp, r7", 0x46bd, "sp=r7+0; next"},
        {"sub sp, sp, r3", 0x0d03ebad, "sp=sp-r3; next"},
        {"bic r4, r4, #63", 0x043ff024, "r4=r4&-64; next"},
        {"movw r3, #5000", 0x3388f241, "r3=5000; next"},
        {"movt r3, #0xffff", 0x73fff6cf, "r3=r3&65535; r3=r3-65536; next"},
        {"add r3, pc", 0x447b, "r3=?; next"},
        {"umull r4, r5, r0, r1", 0x4501fba0, "r4=?; r5=?; next"},
        {"udiv r6, r0, r1", 0xf6f1fbb0, "r6=?; next"},
        {"cmp r8, #1", 0x0f01f1b8, "next"},
        {"bx lr", 0x4770, "return lr"},
        {"bx r3", 0x4718, "jump ?"},
        {"blx r3", 0x4798, "call ?"},
        {"svc #0", 0xdf00, "r0=?; system call"},
        {"udf #255", 0xdeff, "stop"},
        {"bfc r4, #0, #4", 0x0403f36f, "r4=r4&-16; next"},
        {"subw sp, sp, #1028", 0x4d04f2ad, "sp=sp-1028; next"},
        {"itte eq", 0xbf06, "next 3 conditional"},
        {"tbb [pc, r0]", 0xf000e8df, "switch"},
        {"mov pc, r2", 0x4697, "switch"},
        {"add pc, ip", 0x44e7, "switch"},
        {"ldr pc, [r4]", 0xf000f8d4, "jump ?"},
        {"ldr pc, [pc]", 0xf000f8df, "jump away"},
        {"bx pc", 0x4778, "jump +4"},
        {"cbz r0, .+70", 0xb308, "if jump +71"},
        {"beq .-4", 0xd0fc, "if jump -3"},
        {"bne.w .+0x40000", 0x87fef07f, "if jump +262145"},
        {"b.w .-4096", 0xbffef7fe, "jump -4095"},
        {"bl .+0x800000", 0xf7fef3ff, "call +8388609"},
        {"blx .+256", 0xe87ef000, "call +256"},
    };
    expect_decodings(&arch_arm, THUMB_BIT, decodings, COUNT_OF(decodings));
}

Test(arm_decode, tells_a_linkers_jump_by_the_distance_after_it)
{
    static const struct {
        uint32_t words[2];
        enum flow flow;
    } cases[] = {
        {{0xe08ff00c, 0x02000010}, FLOW_JUMP_AWAY},     /* add pc, pc, ip */
        {{0xe08cf00f, 0xfdfffff0}, FLOW_JUMP_AWAY},     /* add pc, ip, pc */
        {{0xe59cf000, 0x000022ac}, FLOW_JUMP_AWAY},     /* ldr pc, [ip] */
        {{0xe08ff00c, 0xe320f000}, FLOW_SWITCH},        /* nop */
        {{0xe08ff00c, 0xe1a00000}, FLOW_SWITCH},        /* mov r0, r0 */
        {{0xe08ff00c, 0xea000011}, FLOW_SWITCH},        /* b */
        {{0x108ff00c, 0x0a000011}, FLOW_SWITCH},        /* addne; beq */
        {{0xe59cf000, 0xe8bd8010}, FLOW_JUMP_INDIRECT}, /* pop */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes bytes = {(const uint8_t *)cases[i].words, sizeof cases[i].words};
        struct instruction instruction;
        cr_assert(arm_decode(bytes, TEST_CODE_ADDRESS, &instruction));
        cr_expect_eq(instruction.flow, cases[i].flow, "case %zu", i);
    }
}

Test(arm_decode, any_word_stays_within_limits)
{
    expect_sane_random_decodings(&arch_arm, 0);
    expect_sane_random_decodings(&arch_arm, THUMB_BIT);
}

Test(arm_decode, refuses_half_of_a_wide_instruction)
{
    static const uint8_t half[] = {0x2d, 0xe9};
    struct instruction instruction;
    cr_expect_not(arm_decode((struct bytes){half, sizeof half}, THUMB_BIT, &instruction));
}
