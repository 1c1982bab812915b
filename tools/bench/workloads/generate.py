#!/usr/bin/env python3
"""Prints a program in x86-64 assembly, of a shape that compilers do not make: generate.py KIND SIZE

straight    one function without CFI, of SIZE instructions
branchy     the same, of SIZE branches
namespaces  a function that is inlined from within SIZE nested namespaces
"""
import sys

INSTRUCTIONS_TO_RUN = 1_000_000_000


def program(body: str, length: int) -> str:
    return f"""
    .section .note.GNU-stack, "", @progbits
    .text
    .globl main
    .type main, @function
main:
    push %rbx
    mov ${INSTRUCTIONS_TO_RUN // length}, %ebx
1:  call hot
    dec %ebx
    jnz 1b
    xor %eax, %eax
    pop %rbx
    ret
    .size main, . - main
    .type hot, @function
hot:
    push %rbx
    sub $32, %rsp
    .rept {length}
    {body}
    .endr
    add $32, %rsp
    pop %rbx
    ret
hot_end:
    .size hot, . - hot
"""


def namespaces(depth: int) -> str:
    """As clang writes them, with no DW_AT_sibling to skip a subtree by."""
    return f"""
    .section .debug_abbrev
    .byte 1, 0x11, 1, 0x13, 0x0b, 0x11, 0x01, 0x12, 0x06, 0, 0  # unit: language, range
    .byte 2, 0x39, 1, 0x03, 0x08, 0, 0                          # namespace: name
    .byte 3, 0x2e, 0, 0x03, 0x08, 0, 0                          # function: name
    .byte 4, 0x2e, 1, 0x11, 0x01, 0x12, 0x06, 0, 0              # function: range
    .byte 5, 0x1d, 0, 0x31, 0x13, 0x11, 0x01, 0x12, 0x06, 0, 0  # inlined call: origin, range
    .byte 0
    .macro range
    .quad hot
    .long hot_end - hot
    .endm
    .section .debug_info
unit:
    .long unit_end - unit - 4
    .short 4
    .long 0
    .byte 8, 1, 4
    range
    .rept {depth}
    .byte 2, 'n', 0
    .endr
inner:
    .byte 3
    .asciz "inner"
    .skip {depth}
    .byte 4
    range
    .byte 5
    .long inner - unit
    range
    .byte 0, 0
unit_end:
"""


def main() -> None:
    kind, size = sys.argv[1], int(sys.argv[2])
    multiply = "imul %rax, %rax"
    print({
        "straight": program(multiply, size),
        "branchy": program(f"{multiply}; test $1, %al; jz 1f; add $1, %rbx; 1:", size),
        "namespaces": program(multiply, 10) + namespaces(size),
    }[kind])


if __name__ == "__main__":
    main()
