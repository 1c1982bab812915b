#include "cases.h"

long opaque(long value)
{
    return value;
}

void escape(void *memory)
{
    (void)memory;
}
