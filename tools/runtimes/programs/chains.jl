@noinline function leaf_a(n)
    s = 0
    for i in 1:n
        s = s * 17 + i
    end
    s
end
@noinline leaf_b(n) = length(string(n))
@noinline middle_a(n) = leaf_a(n) + 1
@noinline middle_b(n) = leaf_b(n) + 2
@noinline outer_a(n) = middle_a(n) + 3
@noinline outer_b(n) = middle_b(n) + 4
@noinline function top_fn()
    s = 0
    stop = time() + 2
    while time() < stop
        for i in 1:500
            s += outer_a(200 + i % 2) + outer_b(i)
        end
    end
    s
end

println(top_fn())
