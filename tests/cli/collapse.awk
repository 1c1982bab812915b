# Folds `perf script` text by the fields that FlameGraph's stackcollapse-perf.pl relies on, since
# Debian has no package of that script. A line in any other layout is an error.
/^[^ \t].* +[0-9]+(\/[0-9]+)? .*: +[0-9]+ +[^ ]+: *$/ {
    comm = $1
    weight = $(NF - 1)
    stack = ""
    next
}
/^\t *[0-9a-f]+ .+ \([^ ]*\)$/ {
    sub(/^\t *[0-9a-f]+ /, "")
    sub(/(\+0x[0-9a-f]+)? \([^ ]*\)$/, "")
    stack = ";" $0 stack
    next
}
/^$/ {
    weights[comm stack] += weight
    next
}
{ print "not in the layout: " $0 }
END {
    for (stack in weights)
        printf "%s %.0f\n", stack, weights[stack]
}
