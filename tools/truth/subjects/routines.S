/* Hand-written habits that compilers do not have. WITHOUT_CFI drops all descriptions;
 * WITH_DEBUG_FRAME moves them to .debug_frame. */
#ifdef __x86_64__
#define WORD 8
#define ARGUMENT %rdi
#define AX %rax
#define BX %rbx
#define CX %rcx
#define BP %rbp
#define SP %rsp
#define BREG_SP 0x77
#else
#define WORD 4
#define ARGUMENT %eax
#define AX %eax
#define BX %ebx
#define CX %ecx
#define BP %ebp
#define SP %esp
#define BREG_SP 0x74
#endif

#ifdef WITHOUT_CFI
#define CFI(...)
#else
#define CFI(...) __VA_ARGS__
#endif
#ifdef WITH_DEBUG_FRAME
    .cfi_sections .debug_frame
#endif

#define BEGIN(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

    .text

/* Uses the frame-pointer register for data, and pushes in the middle of its body. */
BEGIN(call_without_cfi)
    push BP
    push BX
    mov $0x1234, BP
    lea -(16 + WORD)(SP), SP
    push BP
    pop BX
    call *ARGUMENT
    add $(16 + WORD), SP
    pop BX
    pop BP
    ret
END(call_without_cfi)

/* The preceding byte belongs to a function with another frame size. */
BEGIN(load_at_first_byte)
    CFI(.cfi_startproc)
    mov (ARGUMENT), AX
    ret
    CFI(.cfi_endproc)
END(load_at_first_byte)

BEGIN(call_with_frame_pointer_only)
    push BP
    mov SP, BP
    sub $40, SP
    and $-32, SP
    call *ARGUMENT
    leave
    ret
END(call_with_frame_pointer_only)

BEGIN(call_with_cfa_in_register)
    CFI(.cfi_startproc)
    push BX
    CFI(.cfi_adjust_cfa_offset WORD)
    CFI(.cfi_rel_offset BX, 0)
    mov SP, BX
    CFI(.cfi_def_cfa_register BX)
    and $-64, SP
    call *ARGUMENT
    mov BX, SP
    CFI(.cfi_def_cfa_register SP)
    pop BX
    CFI(.cfi_adjust_cfa_offset -WORD)
    ret
    CFI(.cfi_endproc)
END(call_with_cfa_in_register)

/* As in OpenSSL: the old stack pointer is kept in the realigned frame. */
BEGIN(call_with_cfa_on_stack)
    CFI(.cfi_startproc)
    mov SP, CX
    CFI(.cfi_def_cfa_register CX)
    sub $64, SP
    and $-64, SP
    mov CX, 16(SP)
    /* DW_CFA_def_cfa_expression: *(sp + 16) + WORD */
    CFI(.cfi_escape 0x0f, 5, BREG_SP, 16, 0x06, 0x23, WORD)
    call *ARGUMENT
    mov 16(SP), SP
    CFI(.cfi_def_cfa SP, WORD)
    ret
    CFI(.cfi_endproc)
END(call_with_cfa_on_stack)

/* Jumps, with its frame set up, into the body of another function. */
BEGIN(call_from_shared_tail)
    sub $(32 - WORD), SP
    jmp 1f
END(call_from_shared_tail)

BEGIN(owner_of_shared_tail)
    sub $(32 - WORD), SP
1:  call *ARGUMENT
    add $(32 - WORD), SP
    ret
END(owner_of_shared_tail)

/* While the register is in use, its saved value is where no stack dump reaches. i386 has no red
 * zone. */
BEGIN(save_in_red_zone)
    CFI(.cfi_startproc)
#ifdef __x86_64__
    mov BP, -WORD(SP)
    CFI(.cfi_offset BP, -2 * WORD)
    mov $1, BP
    mov BP, AX
    mov -WORD(SP), BP
    CFI(.cfi_restore BP)
#else
    mov $1, AX
#endif
    ret
    CFI(.cfi_endproc)
END(save_in_red_zone)

/* The CFI misses the push, and so takes a code address for the return address. */
BEGIN(push_behind_cfi)
    CFI(.cfi_startproc)
#ifdef __x86_64__
    lea 2f(%rip), CX
#else
    mov (SP), CX
    inc CX
#endif
    push CX
2:  mov $1, AX
    pop CX
    ret
    CFI(.cfi_endproc)
END(push_behind_cfi)

    .section .note.GNU-stack, "", @progbits
