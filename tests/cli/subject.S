/* Functions for recordings that the tests build; see scene.h. It is never run. */
        .macro  function name
        .balign 64, 0xcc
        .type   \name, @function
\name:  .cfi_startproc
        .endm

        .macro  end name
        .cfi_endproc
        .size   \name, . - \name
        .endm

        .macro  caller name
        function \name
        sub     $0x108, %rsp
        .cfi_adjust_cfa_offset 0x108
        call    *%rax
        add     $0x108, %rsp
        .cfi_adjust_cfa_offset -0x108
        ret
        end     \name
        .endm

/* So that reading the code cannot find what the CFI does not give. */
        .macro  lose_return_address
        pop     %rax
        movq    %rax, %xmm0
        xor     %eax, %eax
1:      jmp     1b
        .endm

        .text
        .globl  _start
        function _start
        .cfi_undefined rip
        call    *%rax
        hlt
        end     _start

        caller  outer
        caller  twin

        function leaf
        nop
        ret
        end     leaf

        function in_red_zone
        .cfi_offset rip, -24
        lose_return_address
        end     in_red_zone

        function in_vector_register
        .cfi_register rip, xmm0
        lose_return_address
        end     in_vector_register

        function malformed
        .cfi_escape 0x0f, 1, 0xff       /* the CFA is an unknown operation */
        lose_return_address
        end     malformed

        function on_fiber
        .cfi_def_cfa rbx, 16
        mov     %rdi, %rsp
        lose_return_address
        end     on_fiber

        .balign 64, 0xcc
        .type   undescribed, @function
undescribed:
        lose_return_address
        .size   undescribed, . - undescribed

/* Has CFI and no name. */
        .balign 64, 0xcc
        .cfi_startproc
        nop
        ret
        .cfi_endproc

        .section .note.GNU-stack, "", @progbits
