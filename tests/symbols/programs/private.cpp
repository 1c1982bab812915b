// Functions to which GCC gives no linkage name, in the shapes that are hard to spell.
namespace
{
enum class Colour {
    red,
    green
};
typedef struct {
    int value;
} Plain;

struct Item {
    Item()
    {
    }
    ~Item()
    {
    }
    Item *operator->()
    {
        return this;
    }
    bool operator<(const Item &) const
    {
        return true;
    }
    operator unsigned long() const
    {
        return 1;
    }
    int method(int) const
    {
        return 1;
    }
    int field;
};

template <Colour C, bool B, long N, char Letter, unsigned U> void constants()
{
}
template <typename... Types> void types(Types...)
{
}
template <typename T> void operator<<(Item, T)
{
}

template <typename T, typename = int> struct Holder {
    static void hold()
    {
    }
};
} // namespace

static int takes_array(const char (&)[3], unsigned short, ...)
{
    return [] { return 1; }();
}

namespace outer
{
struct Public {
    int lambdas(const char *text, long long) const;
};

int Public::lambdas(const char *text, long long) const
{
    struct Local {
        static int get()
        {
            return 1;
        }
    };
    auto first = [text](int x) { return [x](const Item &) { return x; }(Item()) + *text; };
    int sum = first(1) + Local::get();
    {
        sum += [](auto &&a, const auto &b, int) { return a + b; }(sum, 2L, 3);
    }
    auto third = [](int x) mutable { return x; };
    types(first, &third);
    Holder<decltype(third)>::hold();
    return sum + third(1);
}

extern "C" int plain_c(int x)
{
    return [x] { return x; }();
}
} // namespace outer

int main()
{
    Item item;
    item << (item->method(1) + (item < item) + static_cast<unsigned long>(item));
    constants<Colour::green, true, -3, 'a', 4>();
    types(&Item::method, &Item::field, &takes_array, nullptr, Plain(), "text", &"text");
    Holder<const volatile Item *const, const long>::hold();
    Holder<void(int, char *)>::hold();
    return takes_array("ab", 1) + outer::Public().lambdas("", 0) + [] { return 0; }();
}
