// Prints addresses in itself, each with the frames that it must be given, innermost first:
//     ADDRESS function:line;function:line
// It is compiled twice, with and without -DWITH_MAIN, so that a program has two units.
#include <stdio.h>

struct Frame {
    const char *function;
    int line;
    const Frame *caller;
};

#define INLINED inline __attribute__((always_inline))
#define REAL __attribute__((noinline))
#define CALL(callee, function, caller)                                                             \
    do {                                                                                           \
        Frame frame = {function, __LINE__, caller};                                                \
        callee(&frame);                                                                            \
        __asm__ volatile("");                                                                      \
    } while (0)

void probe(const Frame *frame);
void other_unit();

namespace shapes
{
template <typename T, unsigned long Size> struct Box {
    INLINED void operator()(const Frame *caller) const
    {
        CALL(probe, "shapes::Box<char const*, 3ul>::operator()", caller);
    }
};

static INLINED void pack(const Frame *caller)
{
    Box<const char *, 3> box;
    CALL(box, "shapes::pack", caller);
    if (__builtin_expect(caller->line == 0, 0))
        puts("never"); // gives the inlined call a second range
    CALL(probe, "shapes::pack", caller);
}
} // namespace shapes

namespace
{
struct Hidden {
    static INLINED void run(const Frame *caller)
    {
        CALL(shapes::pack, "(anonymous namespace)::Hidden::run", caller);
    }
};
} // namespace

static const Frame *volatile unknown_frame;

#ifdef WITH_MAIN
extern "C" const char __ehdr_start[];

REAL void probe(const Frame *frame)
{
    printf("%tx ", static_cast<const char *>(__builtin_return_address(0)) - 1 - __ehdr_start);
    for (; frame; frame = frame->caller)
        printf("%s:%d%s", frame->function, frame->line, frame->caller ? ";" : "\n");
}

#ifdef WITH_UNUSED_CODE
// Once the linker drops this, its lines start at address 0 and run on over the live code.
void never_called()
{
    __asm__ volatile(".rept 4000\n.loc 1 999\nnop\nnop\nnop\n.endr");
}
#endif

int main()
{
    CALL(Hidden::run, "main", nullptr);
    CALL(probe, "main", nullptr);
    other_unit();
}
#else
REAL void other_unit()
{
    for (int i = 0; i < (unknown_frame ? 2 : 1); i++)
        CALL(Hidden::run, "other_unit", unknown_frame);
}
#endif
