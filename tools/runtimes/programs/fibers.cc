// Two Boost fibers that take turns.
#include <boost/fiber/all.hpp>

extern "C" void top_fn(void (*between)(), long rounds);

int main()
{
    auto work = [] { top_fn([] { boost::this_fiber::yield(); }, 2000000); };
    boost::fibers::fiber first(work), second(work);
    first.join();
    second.join();
}
