// An ordinary program, small enough to build in many ways. It spreads a fixed CPU time over the
// kinds of call that compilers, linkers and instrumentation rewrite.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SEPARATE __attribute__((noinline))

static const clock_t RUNNING_TIME = CLOCKS_PER_SEC / 5;
static thread_local volatile unsigned long sink;

extern "C" unsigned long library_call(unsigned long (*callback)(unsigned long), unsigned long value);

SEPARATE static unsigned long spin(unsigned long value)
{
    for (int i = 0; i < 8; i++)
        sink = sink + value;
    return value + 1;
}

// Identical code, for a linker to fold.
SEPARATE unsigned long first_twin(unsigned long value)
{
    return spin(value * 3) + 5;
}

SEPARATE unsigned long second_twin(unsigned long value)
{
    return spin(value * 3) + 5;
}

static unsigned long (*volatile const callbacks[])(unsigned long) = {spin, first_twin, second_twin};

SEPARATE static unsigned long tail_call_through_pointer(unsigned long value)
{
    return callbacks[value % 3](value);
}

SEPARATE __attribute__((cold)) static void rare(unsigned long value)
{
    spin(value);
}

SEPARATE static unsigned long choose(unsigned long value)
{
    switch (value % 7) {
    case 0:
        return first_twin(value);
    case 1:
        return second_twin(value) + 1;
    case 2:
        return tail_call_through_pointer(value);
    case 3:
        return callbacks[value % 3](value) + 2;
    case 4:
        return library_call(spin, value);
    case 5:
        rare(value);
        return spin(value) + 3;
    default:
        return value;
    }
}

SEPARATE static unsigned long descend(unsigned long value, unsigned depth)
{
    char *text = static_cast<char *>(__builtin_alloca(16 + depth));
    memset(text, 'x', 16 + depth);
    text[value % 16] = '\0';
    return (depth ? descend(value + 1, depth - 1) : choose(value)) + strlen(text);
}

struct Shape {
    virtual ~Shape() = default;
    virtual unsigned long area(unsigned long) const = 0;
};

struct Named {
    virtual ~Named() = default;
    virtual unsigned long length(unsigned long) const = 0;
};

struct Square : Shape, Named {
    SEPARATE unsigned long area(unsigned long value) const override
    {
        return spin(value) * value;
    }
    SEPARATE unsigned long length(unsigned long value) const override
    {
        return choose(value);
    }
};

SEPARATE static unsigned long use_objects(unsigned long value)
{
    Square *square = new Square;
    Shape *volatile shape = square;
    Named *volatile named = square;
    value = shape->area(value) + named->length(value);
    delete named;
    return value;
}

static int compare_numbers(const void *a, const void *b)
{
    return *static_cast<const int *>(a) - *static_cast<const int *>(b);
}

SEPARATE static void use_libc(unsigned long value)
{
    int numbers[12];
    char text[32];
    for (int &number : numbers)
        number = static_cast<int>((value = value * 69069 + 1) % 1000);
    qsort(numbers, 12, sizeof *numbers, compare_numbers);
    sink = snprintf(text, sizeof text, "%d %g", numbers[0], numbers[1] / 7.0);
}

SEPARATE static void fail_if(unsigned long value)
{
    if (value)
        throw 1;
}

// Only an exception leads to the tail calls.
SEPARATE static void recover(unsigned long value)
{
    try {
        fail_if(value);
        return;
    } catch (...) {
    }
    library_call(spin, value);
}

[[noreturn]] SEPARATE static void jump_back(jmp_buf place)
{
    spin(1);
    longjmp(place, 1);
}

SEPARATE static void use_longjmp()
{
    jmp_buf place;
    if (!setjmp(place))
        jump_back(place);
}

static void handle_signal(int number)
{
    for (int i = 0; i < 50; i++)
        choose(number + i);
}

static void *work(void *deadline)
{
    while (clock() < *static_cast<clock_t *>(deadline)) {
        for (unsigned long i = 0; i < 500; i++) {
            sink = choose(i) + descend(i, i % 4) + use_objects(i);
            if (i % 32 == 0)
                use_libc(i);
            if (i % 128 == 1)
                recover(i);
            if (i % 16 == 2)
                use_longjmp();
        }
        raise(SIGUSR1);
    }
    return nullptr;
}

// A call to this is the last instruction of main, which some linkers put last in its segment.
[[noreturn]] SEPARATE static void run()
{
    signal(SIGUSR1, handle_signal);
    clock_t deadline = clock() + RUNNING_TIME / 4;
    pthread_t thread;
    if (pthread_create(&thread, nullptr, work, &deadline) || pthread_join(thread, nullptr))
        exit(EXIT_FAILURE);
    deadline += RUNNING_TIME * 3 / 4;
    work(&deadline);
    exit(EXIT_SUCCESS);
}

int main()
{
    run();
}
