#!/usr/bin/env python3
"""Compares perf-unwind with perf on many builds of one program, and on Debian's own programs.

Recordings are kept, so a second run only compares. A program that is not installed is skipped.
The exit status is 1 if perf-unwind is behind perf on any sample, and 2 if a step fails.
"""
import argparse
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import builds
import programs
from compare import APART, BEHIND, BUILD_FOLDER, LANDING, LONGER, add_common_options, compare

BUILDS = {build.name: build for build in builds.BUILDS}
NAMES = [*BUILDS, *(f"debian-{name}" for name in programs.PROGRAMS)]
RECORDING = ("--quiet --no-buildid --buildid-mmap --no-bpf-event -z "
             "-e cpu-clock:u -F 9973 --call-graph dwarf,32768")
KINDS = (BEHIND, LONGER, APART, LANDING)
IS_BEHIND = 1
FAILED = 2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], metavar="NAME", help="names or glob patterns")
    add("--list", action="store_true", help="print the names, and stop")
    add("--folder", type=Path, default=BUILD_FOLDER / "differential", help="for the recordings")
    add("--record", action="store_true", help="record again even where a recording exists")
    add_common_options(parser)
    arguments = parser.parse_args()
    for pattern in arguments.patterns:
        if not any(fnmatch(name, pattern) for name in NAMES):
            parser.error(f"nothing is called {pattern}; see --list")
    return arguments


def record(name: str, recording: Path, perf: str) -> None:
    """Replaces the recording's folder. The recording is there only if it is whole."""
    folder = recording.parent
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    command = (builds.make(BUILDS[name], folder) if name in BUILDS
               else programs.prepare(name.removeprefix("debian-"), folder))
    environment = BUILDS[name].environment.split() if name in BUILDS else []
    # perf 6.1 takes a library's address from before an exec, unless the two are the same.
    builds.run(["env", *environment, "setarch", "--addr-no-randomize", perf, "record",
                *RECORDING.split(), "-o", "unfinished", "--", *command], folder)
    (folder / "unfinished").rename(recording)


def measure(name: str, arguments: argparse.Namespace) -> int:
    """Prints a row, and returns an exit status."""
    if name not in BUILDS and not shutil.which(name.removeprefix("debian-")):
        print(f"{name:30} is not installed")
        return 0
    recording = arguments.folder.resolve() / name / "perf.data"
    try:
        if arguments.record or not recording.exists():
            record(name, recording, arguments.perf)
    except subprocess.CalledProcessError as error:
        print(f"{name:30} failed: {error}\n{error.stderr}")
        return FAILED
    except OSError as error:
        print(f"{name:30} failed: {error}")
        return FAILED
    result = compare(str(recording), arguments.program, arguments.perf)
    counts = (result.samples, result.their_whole, result.our_whole,
              *map(result.count, KINDS))
    print(f"{name:30}" + "".join(f"{count:12}" for count in counts),
          *result.largest_groups(arguments.show), sep="\n", flush=True)
    if result.unpaired or not result.samples:
        print(f"  {result.unpaired} samples could not be paired")
        return FAILED
    return IS_BEHIND if result.count(BEHIND) else 0


def main() -> int:
    arguments = parse_arguments()
    names = [name for name in NAMES if any(fnmatch(name, p) for p in arguments.patterns)]
    if arguments.list:
        print(*names, sep="\n")
        return 0
    titles = ("samples", "perf whole", "our whole", *KINDS)
    print(" " * 30 + "".join(f"{title:>12}" for title in titles))
    return max([measure(name, arguments) for name in names])


if __name__ == "__main__":
    sys.exit(main())
