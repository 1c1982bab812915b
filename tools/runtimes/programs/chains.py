import time


def leaf_a(n: int) -> int:
    total = 0
    for i in range(n):
        total += i
    return total


def leaf_b(n: int) -> int:
    return len(repr([n] * 10))


def middle_a(n: int) -> int:
    return leaf_a(n) + 1


def middle_b(n: int) -> int:
    return leaf_b(n) + 2


def outer_a(n: int) -> int:
    return middle_a(n) + 3


def outer_b(n: int) -> int:
    return middle_b(n) + 4


def top_fn() -> None:
    while time.process_time() < 2:
        for i in range(500):
            outer_a(30)
            outer_b(i)


top_fn()
