/* Spins in x86-64 JIT code that has a frame record, and an old return address on top of its stack.
 */
#include <string.h>
#include <sys/mman.h>

int main(void)
{
    /* push %rbp; mov %rsp,%rbp; call 1f; 1: dec %rdi; jnz 1b; leave; ret */
    static const char body[] = "\x55\x48\x89\xe5\xe8\0\0\0\0\x48\xff\xcf\x75\xfb\xc9\xc3";
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, body, sizeof body);
    ((void (*)(long))code)(1500000000);
    return 0;
}
