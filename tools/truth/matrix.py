#!/usr/bin/env python3
"""Builds and records the subjects, grades unwinders on them, and prints Markdown tables.

Recordings and the peers' scores are kept, so a second run only grades. The exit status is 1 if
perf-unwind misses a target, 2 if a step fails, and 77 if ptrace is forbidden.
"""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import unwinders
from builds import BUILDS, Build, record
from grading import Score
from misses import describe_misses
from tables import Scores, meets, report, with_tables
from true_chains import read_truth
from unwinders import OUR_NAME, Unwinder, grade_unwinder

BUILD_FOLDER = Path(__file__).resolve().parents[2] / "build"
MISSED_TARGET = 1
FAILED = 2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], metavar="BUILD", help="names or glob patterns")
    add("--list", action="store_true", help="print the builds and their flags, and stop")
    add("--folder", type=Path, default=BUILD_FOLDER / "truth", help="for the recordings")
    add("--record", action="store_true", help="record again even where a recording exists")
    add("--recorder", type=Path, default=BUILD_FOLDER / "tools/truth/truth-record")
    add("--unwinder", default=str(BUILD_FOLDER / OUR_NAME), help="perf-unwind, or '' for none")
    add("--perf", action="append", default=[], metavar="PROGRAM", help="grade this perf too")
    add("--samply", action="append", default=[], metavar="PROGRAM", help="grade this samply too")
    add("--update", type=Path, metavar="PAGE", help="also replace the tables in docs/accuracy.md")
    add("-v", "--verbose", action="store_true", help="explain the misses, on stderr")
    add("--groups", type=int, default=12, help="how many groups of misses to explain (12)")
    arguments = parser.parse_args()
    for pattern in arguments.patterns:
        if not any(fnmatch(build.name, pattern) for build in BUILDS):
            parser.error(f"no build is called {pattern}; see --list")
    return arguments


def chosen_unwinders(arguments: argparse.Namespace) -> list[Unwinder]:
    ours = [unwinders.perf_unwind(arguments.unwinder)] if arguments.unwinder else []
    return [*map(unwinders.perf, arguments.perf), *map(unwinders.samply, arguments.samply), *ours]


def measure(build: Build, chosen: list[Unwinder], arguments: argparse.Namespace) -> Scores:
    folder = arguments.folder.resolve() / build.name
    if arguments.record or not folder.exists():
        print(f"{build.name}: recording", file=sys.stderr)
        record(build, folder, arguments.recorder)
    saved = folder / "peers.json"
    fields = json.loads(saved.read_text()) if saved.exists() else {}
    scores = {name: Score(**values) for name, values in fields.items()}
    truth = read_truth(folder)
    for unwinder in chosen:
        if build.target.stitch and unwinder.name != OUR_NAME:
            continue
        grades = grade_unwinder(unwinder, folder, truth, build.target.stitch)
        scores[unwinder.name] = grades.score
        print(f"{build.name}: {unwinder.name}: {grades.score}", file=sys.stderr)
        if arguments.verbose:
            for line in describe_misses(truth, grades.misses, arguments.groups):
                print(line, file=sys.stderr)
        if unwinder.name != OUR_NAME:
            fields[unwinder.name] = dataclasses.asdict(grades.score)
            saved.write_text(json.dumps(fields))
    return scores


def main() -> int:
    arguments = parse_arguments()
    builds = [b for b in BUILDS if any(fnmatch(b.name, p) for p in arguments.patterns)]
    if arguments.list:
        for build in builds:
            print(f"{build.name:24} {build.compiler} {build.linking}")
        return 0
    try:
        chosen = chosen_unwinders(arguments)
        results = {build: measure(build, chosen, arguments) for build in builds}
        tables = "\n".join(report(results))
        print(tables, end="")
        if arguments.update:
            arguments.update.write_text(with_tables(arguments.update.read_text(), tables))
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"matrix.py: {error}", file=sys.stderr)
        return os.EX_NOPERM if getattr(error, "returncode", 0) == os.EX_NOPERM else FAILED
    ours = [(scores[OUR_NAME], b.target) for b, scores in results.items() if OUR_NAME in scores]
    return 0 if all(meets(score, target) for score, target in ours) else MISSED_TARGET


if __name__ == "__main__":
    sys.exit(main())
