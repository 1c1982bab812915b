/*
 * Lets Criterion start under ThreadSanitizer. It maps memory for each test at
 * 0x200000000000 + (rand_r() << 24), and nearly all such addresses are reserved by the sanitizer.
 * This rand_r() picks among those that x86-64 programs may use. Linked into no other build.
 */
#include <stdint.h>
#include <stdlib.h>

int rand_r(unsigned *seed)
{
    const uint64_t first_usable = (0x550000000000 - 0x200000000000) >> 24;
    return (int)(first_usable + (*seed)++ % 4096);
}
