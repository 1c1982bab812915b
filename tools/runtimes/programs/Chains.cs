using System;
using System.Runtime.CompilerServices;

class Chains {
    const MethodImplOptions Kept = MethodImplOptions.NoInlining;
    public static long sink;

    [MethodImpl(Kept)] static long leaf_a(int n) { long s = 0; for (int i = 0; i < n; i++) s = s * 17 + i; return s; }
    [MethodImpl(Kept)] static long leaf_b(int n) { return n.ToString().Length; }
    [MethodImpl(Kept)] static long middle_a(int n) { return leaf_a(n) + 1; }
    [MethodImpl(Kept)] static long middle_b(int n) { return leaf_b(n) + 2; }
    [MethodImpl(Kept)] static long outer_a(int n) { return middle_a(n) + 3; }
    [MethodImpl(Kept)] static long outer_b(int n) { return middle_b(n) + 4; }
    [MethodImpl(Kept)] static void top_fn() { for (int i = 0; i < 500; i++) sink = outer_a(200) + outer_b(i); }

    static void Main() {
        for (int start = Environment.TickCount; Environment.TickCount - start < 2000;) top_fn();
    }
}
