#include "symbols/demangle.h"

#include <criterion/criterion.h>

static void expect_name(const char *symbol, const char *expected)
{
    struct text name = {0};
    append_function_name(&name, symbol);
    cr_expect_str_eq(text_string(&name), expected, "%.200s gave %.200s", symbol, name.items);
    array_free(&name);
}

Test(demangle, cxx_has_no_parameters)
{
    expect_name("_ZN2ns3Foo3barEiPKc", "ns::Foo::bar");
    expect_name("_ZN12_GLOBAL__N_14stepEi", "(anonymous namespace)::step");
    expect_name("_ZNK3FooclEi", "Foo::operator()");
    expect_name("_ZNK3FooptEv", "Foo::operator->");
    expect_name("_ZZ4mainENKUliE0_clEi", "main::{lambda(int)#2}::operator()");
    expect_name("_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()");
    expect_name("_Z4callIPFviEEvT_", "call<void (*)(int)>");
    expect_name("_Znwm@plt", "operator new@plt");
}

Test(demangle, rust_has_no_hashes)
{
    expect_name("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    expect_name("_ZN3app4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.123",
                "app::main::{{closure}}");
    expect_name("_ZN66_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$"
                "4drop17h0123456789abcdefE.42",
                "<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop");
    expect_name("_RNvNtCs1234_3app4util5parse", "app::util::parse");
    expect_name("_RINvCs1234_3app4hashAhj20_EB2_.llvm.99", "app::hash::<[u8; 32]>");
}

Test(demangle, d_has_no_parameters)
{
    expect_name("_D3app4util5parseFAyaiZv", "app.util.parse");
    expect_name("_D3app3Foo3getMxFZi", "app.Foo.get");
    expect_name("_D3app__T3sumTiZQhFNaNbNiNfiZi", "app.sum!(int).sum");
    expect_name("_Dmain", "D main");
    expect_name("_DYNAMIC", "_DYNAMIC");
}

Test(demangle, go_keeps_what_looks_like_a_clone)
{
    static const char *const names[][2] = {
        {"main.cold", "main.cold"},
        {"main.(*Tree).Walk.func1.2", "main.(*Tree).Walk.func1.2"},
        {"runtime.memmove.abi0", "runtime.memmove"},
        {"_ZN2ns3fooEv", "ns::foo"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct text name = {0};
        append_go_function_name(&name, names[i][0]);
        cr_expect_str_eq(text_string(&name), names[i][1]);
        array_free(&name);
    }
}

Test(demangle, clones_fold_into_their_function)
{
    static const char *const clones[] = {
        "work.cold",
        "work.cold.3",
        "work.isra.0",
        "work.part.12",
        "work.constprop.0.isra.0.cold",
        "work.lto_priv.0",
        "work.llvm.12345678",
        "work.localalias",
        "work.__uniq.123.llvm.4",
        "work.17",
    };
    for (size_t i = 0; i < COUNT_OF(clones); i++)
        expect_name(clones[i], "work");
    expect_name("_ZN2ns4workEi.part.0.cold", "ns::work");
}

Test(demangle, other_names_stay)
{
    static const char *const names[] = {
        "main",   ".cold",         "work._omp_fn.0",    "java.lang.Object.clone",
        "_Zebra", "_Rust_is_mine", "JS:*parse lib-1.2", "LazyCompile:~f @scope/a.js:1",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect_name(names[i], names[i]);
}

Test(demangle, long_names)
{
    struct text symbol = {0};
    struct text name = {0};
    text_append_string(&symbol, "_Z1fIJ");
    text_append_string(&name, "f<");
    for (int i = 100; i < 999; i++) {
        text_printf(&symbol, "9Struct%d", i);
        text_printf(&name, "Struct%d, ", i);
    }
    text_append_string(&symbol, "iEEvv");
    text_append_string(&name, "int>");
    expect_name(text_string(&symbol), text_string(&name));
    array_free(&symbol);
    array_free(&name);
}

Test(demangle, name_that_nests_or_expands_without_end_stays_mangled, .timeout = 60)
{
    struct text symbol = {0};
    text_append_string(&symbol, "_Z1fI");
    for (int i = 0; i < 16000; i++)
        array_push(&symbol, 'P');
    text_append_string(&symbol, "iEvv");
    expect_name(text_string(&symbol), symbol.items);

    /* Each argument is a template over three of the one before. */
    symbol.count = 0;
    text_append_string(&symbol, "_Z1fI1AIiE");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        text_printf(&symbol, "S0_IS%c_S%c_S%c_E", *digit, *digit, *digit);
    text_append_string(&symbol, "Evv");
    expect_name(text_string(&symbol), symbol.items);
    array_free(&symbol);
}
