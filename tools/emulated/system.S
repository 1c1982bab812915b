/* Code without unwind tables: system calls, a signal restorer, and the start of a bare program. */
#define FUNCTION(name) .globl name; .type name, %function; name:
#define END(name) .size name, . - name

    .text
#ifdef __aarch64__
FUNCTION(system_call)
    mov x8, x4
    mov x5, #0
    svc #0
    ret
END(system_call)

FUNCTION(return_from_signal)
    mov x8, #139
    svc #0
END(return_from_signal)

/* As a JIT compiler's: the frame record does not tell how large the frame is. */
FUNCTION(call_template)
    stp x29, x30, [sp, #-48]!
    mov x29, sp
    blr x1
    ldp x29, x30, [sp], #48
    ret
END(call_template)

#if !__STDC_HOSTED__
FUNCTION(_start)
    mov x29, #0
    mov x30, #0
    bl main
    bl exit
END(_start)
#endif

#else
    .syntax unified
    .thumb
FUNCTION(system_call)
    push {r7, lr}
    ldr r7, [sp, #8]
    svc #0
    pop {r7, pc}
END(system_call)

FUNCTION(return_from_signal)
    mov r7, #173
    svc #0
END(return_from_signal)

#if !__STDC_HOSTED__
FUNCTION(_start)
    mov fp, #0
    mov lr, #0
    bl main
    bl exit
END(_start)

/* Exception tables name these, and nothing is thrown. */
    .globl __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1
    .set __aeabi_unwind_cpp_pr0, 0
    .set __aeabi_unwind_cpp_pr1, 0
#endif
#endif

    .section .note.GNU-stack, "", %progbits
