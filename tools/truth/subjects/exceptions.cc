// A C++ exception that passes a destructor on its way to the handler.
#include "cases.h"

namespace
{

struct Failure {
    long code;
};

struct Cleanup {
    long &count;
    ~Cleanup()
    {
        count += opaque(1);
    }
};

SEPARATE long fail_if_positive(long code)
{
    if (opaque(code) > 0)
        throw Failure{code};
    return code;
}

SEPARATE long with_cleanup(long code, long &cleanups)
{
    Cleanup cleanup{cleanups};
    return fail_if_positive(code) + 1;
}

} // namespace

bool run_exceptions(void)
{
    long cleanups = 0;
    try {
        with_cleanup(0, cleanups);
        with_cleanup(5, cleanups);
    } catch (const Failure &failure) {
        return opaque(failure.code) == 5 && cleanups == 2;
    }
    return false;
}
