// The subject's other half: a shared library where the build allows one.
extern "C" unsigned long library_call(unsigned long (*callback)(unsigned long), unsigned long value)
{
    static thread_local volatile unsigned long calls;
    for (int i = 0; i < 8; i++)
        calls = calls + 1;
    return callback(callback(value));
}
