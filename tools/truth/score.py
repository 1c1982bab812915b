#!/usr/bin/env python3
"""Grades any tool's `perf script` text for a recording made by truth-record."""

import argparse
import sys
from pathlib import Path

from grading import grade_script
from misses import describe_misses
from true_chains import read_truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the recorder's output folder")
    parser.add_argument(
        "script", nargs="?", type=argparse.FileType("rb"), default="-", help="default: stdin"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="explain the misses")
    parser.add_argument("--groups", type=int, default=20, help="how many to explain (20)")
    arguments = parser.parse_args()
    try:
        truth = read_truth(arguments.folder)
        grades = grade_script(truth, arguments.script)
    except (OSError, ValueError) as error:
        sys.exit(f"{parser.prog}: {error}")
    print(grades.score)
    if arguments.verbose:
        for line in describe_misses(truth, grades.misses, arguments.groups):
            print(line)


if __name__ == "__main__":
    main()
