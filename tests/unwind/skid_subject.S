/* A library for the made-up samples of skid_test.c. It is never run. */
#define BEGIN(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define MARK(name) .type name, @object; name:

        .text
BEGIN(root)
        .cfi_undefined rip
        call    .Lframed
MARK(after_framed)
        call    .Lswitches
MARK(after_switches)
        call    leaf@PLT
MARK(after_leaf)
        call    forwards@PLT
MARK(after_forwards)
        call    .Lrelays
MARK(after_relays)
        hlt
END(root)

BEGIN(framed)
.Lframed:
MARK(at_push)
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register rbp
MARK(at_leave)
        leave
        .cfi_def_cfa rsp, 8
MARK(at_ret)
        ret
END(framed)

BEGIN(relays)
.Lrelays:
        push    %rbx
        .cfi_def_cfa_offset 16
MARK(at_call)
        call    *%rax
MARK(after_call)
        .nops   16
        call    *%rbx
MARK(after_next_call)
MARK(at_pop)
        pop     %rbx
        .cfi_def_cfa_offset 8
MARK(at_tail_call)
        jmp     .Lframed
END(relays)

BEGIN(switches)
.Lswitches:
        push    %rbx
        .cfi_def_cfa_offset 16
        jmp     *%rax
END(switches)

BEGIN(forwards)
        jmp     leaf@PLT
END(forwards)

BEGIN(leaf)
        inc     %eax
        ret
END(leaf)

BEGIN(stranger)
        inc     %eax
        ret
END(stranger)

BEGIN(retpoline)
        call    2f
1:      pause
        lfence
        jmp     1b
2:      mov     %rbp, (%rsp)
MARK(at_retpoline_ret)
        ret
END(retpoline)

        .section .note.GNU-stack, "", @progbits
