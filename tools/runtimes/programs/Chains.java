public class Chains {
    static volatile long sink;
    static int size;

    static long leaf_a(int n) { long s = 0; for (int i = 0; i < n; i++) s = s * 17 + i; return s; }
    static long leaf_b(int n) { return Integer.toString(n).hashCode(); }
    static long middle_a(int n) { return leaf_a(n) + 1; }
    static long middle_b(int n) { return leaf_b(n) + 2; }
    static long outer_a(int n) { return middle_a(n) + 3; }
    static long outer_b(int n) { return middle_b(n) + 4; }
    static void top_fn() { for (int i = 0; i < 500; i++) sink = outer_a(size) + outer_b(i); }

    public static void main(String[] arguments) {
        size = 200;
        for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end;) top_fn();
    }
}
