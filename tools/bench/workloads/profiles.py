#!/usr/bin/env python3
"""Writes folded stacks for `diff` to compare: profiles.py KIND SIZE FOLDER

baselines  SIZE baselines and one more profile, each of a few hundred random stacks
functions  two profiles of SIZE functions, which all have another name in the second
"""
import random
import sys
from pathlib import Path


def random_stacks(chance: random.Random) -> str:
    stacks = (";".join(f"f{chance.randrange(3000)}" for _ in range(8)) for _ in range(300))
    return "".join(f"app;main;{stack} {chance.randint(1, 9)}\n" for stack in stacks)


def functions(chance: random.Random, prefix: str, count: int) -> str:
    return "".join(f"app;main;{prefix}{i} {chance.randint(50, 150)}\n" for i in range(count))


def main() -> None:
    kind, size, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
    chance = random.Random(1)
    profiles = {
        "baselines": (random_stacks(chance) for _ in range(size + 1)),
        "functions": (functions(chance, prefix, size) for prefix in ("old_", "new_")),
    }[kind]
    folder.mkdir(exist_ok=True)
    for number, profile in enumerate(profiles):
        (folder / f"{number:06}.folded").write_text(profile)


if __name__ == "__main__":
    main()
