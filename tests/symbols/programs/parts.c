/* GCC splits `guarded` after its first test, and inlines the rest back. */
#include <stdio.h>

int guarded(int count)
{
    if (count < 2)
        return 0;
    for (int i = 0; i < count; i++) {
        printf("%d %d\n", i, count);
        printf("%d %d\n", count, i);
        printf("%d\n", count * i);
    }
    return 1;
}

int caller(int count)
{
    return guarded(count) + 1;
}

int recursive(int count)
{
    if (count < 2)
        return count;
    return recursive(count - 1) * recursive(count - 2) + 1;
}

static int __lib_square(int x)
{
    return printf("%d\n", x * x);
}
extern int square(int) __attribute__((alias("__lib_square")));

int main(int count, char **arguments)
{
    (void)arguments;
    return __lib_square(count);
}
