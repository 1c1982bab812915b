-module(chains).
-export([main/0]).

leaf_a(0, Sum) -> Sum;
leaf_a(N, Sum) -> leaf_a(N - 1, (Sum * 17 + N) band 16#ffff).
leaf_b(0) -> 0;
leaf_b(N) -> (N bxor 5) + leaf_b(N - 1).
middle_a(N) -> leaf_a(N, 0) + 1.
middle_b(N) -> leaf_b(N) + 2.
outer_a(N) -> middle_a(N) + 3.
outer_b(N) -> middle_b(N) + 4.
top_fn(0, Sum) -> Sum;
top_fn(N, Sum) -> top_fn(N - 1, Sum + outer_a(200) + outer_b(10)).

main() -> top_fn(3000000, 0), halt().
