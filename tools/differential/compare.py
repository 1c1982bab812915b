#!/usr/bin/env python3
"""Checks perf-unwind against perf script on recordings of one event.

The total weights must be equal, and wherever perf's chain reaches an entry point, perf-unwind's
must have the same addresses. Differences are grouped by where the chains part. perf is no oracle:
judge each group with `perf-unwind explain`. Exits with 1 if anything differs.
"""
import argparse
import itertools
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, NamedTuple

HEADER = re.compile(r"\s(\d+) +(?:\[[\w-]+\] +)*(\d+\.\d+): +(\d+) ")
ENTRY_POINT = re.compile(r"(_start|_dl_start_user|(__GI_)?_*clone3?|runtime\.goexit(\.abi0)?)[+ ]")
PAGE_SIZE = 4096
BUILD_FOLDER = Path(__file__).resolve().parents[2] / "build"

BEHIND = "behind"  # only perf's chain reaches an entry point
APART = "apart"  # both do, by different frames
LONGER = "longer"  # neither does, and perf's has more frames
# A throw overwrites its own return address with the handler's, which perf prints as the caller.
LANDING = "landing"
THROWER = re.compile(r"_Unwind_(RaiseException|Resume|ForcedUnwind)")


class Frame(NamedTuple):
    address: int
    place: str  # "symbol+offset (file)"


@dataclass
class Sample:
    number: int
    identity: tuple[str, str]  # thread and time
    period: int
    is_complete: bool  # by perf-unwind's own word
    frames: list[Frame] = field(default_factory=list)  # innermost first


def output_lines(command: list[str]) -> Iterator[str]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as process:
        assert process.stdout
        yield from process.stdout
    if process.returncode:
        sys.exit(f"{command[0]} ended with status {process.returncode}")


def read_samples(command: list[str]) -> Iterator[Sample]:
    numbers = itertools.count()
    sample = None
    for line in output_lines(command):
        if sample and line.startswith("\t"):
            address, place = line.split(maxsplit=1)
            sample.frames.append(Frame(int(address, 16), place.rstrip()))
        elif header := HEADER.search(line):
            if sample:
                yield sample
            is_complete = "[complete]" in line
            sample = Sample(next(numbers), (header[1], header[2]), int(header[3]), is_complete)
    if sample:
        yield sample


def paired(ours: Iterator[Sample], theirs: Iterator[Sample]) -> Iterator[list[Sample | None]]:
    """Samples of equal time may come in either order. None stands for a missing partner."""
    waiting: dict[tuple[str, str], list[Sample | None]] = {}
    for next_samples in itertools.zip_longest(ours, theirs):
        for side, sample in enumerate(next_samples):
            if sample:
                pair = waiting.setdefault(sample.identity, [None, None])
                if pair[side]:
                    yield pair.copy()
                pair[side] = sample
                if all(pair):
                    yield waiting.pop(sample.identity)
    yield from waiting.values()


def reaches_entry_point(frames: list[Frame]) -> bool:
    if len(frames) < 2:
        return False
    in_stripped_start = (frames[-2].place.startswith("__libc_start_main")
                         and "([unknown])" not in frames[-1].place)
    return in_stripped_start or bool(ENTRY_POINT.match(frames[-1].place))


def first_difference(ours: list[Frame], theirs: list[Frame]) -> str | None:
    # Older perf prints file offsets, of which only the part within a page can be compared.
    modulus = 2 ** 64 if ours and ours[-1].address == theirs[-1].address else PAGE_SIZE
    callee = "the start"
    for our, their in itertools.zip_longest(ours, theirs):
        if not our or not their or (our.address - their.address) % modulus:
            return (f"after {callee}\n      perf:        {their.place if their else 'ends'}"
                    f"\n      perf-unwind: {our.place if our else 'ends'}")
        callee = re.sub(r"\+0x\w+", "", our.place)
    return None


@dataclass
class Comparison:
    samples: int = 0
    unpaired: int = 0
    their_weight: int = 0
    their_whole: int = 0
    our_whole: int = 0
    # By kind and by where the chains part, the numbers of the samples.
    differences: dict[tuple[str, str], list[int]] = field(default_factory=dict)

    def count(self, kind: str) -> int:
        return sum(len(numbers) for key, numbers in self.differences.items() if key[0] == kind)

    def largest_groups(self, most: int) -> list[str]:
        groups = sorted(self.differences.items(),
                        key=lambda item: (item[0][0] != BEHIND, -len(item[1])))
        return [f"  {kind}: {len(numbers)} like sample {numbers[0]}: {place}"
                for (kind, place), numbers in groups[:most]]


def kind_of_difference(our: Sample, their: Sample) -> str | None:
    if not our.is_complete and our.frames and THROWER.match(our.frames[-1].place):
        return LANDING if len(their.frames) > len(our.frames) else None
    if reaches_entry_point(their.frames):
        return APART if our.is_complete else BEHIND
    named = list(itertools.takewhile(lambda frame: "([unknown])" not in frame.place, their.frames))
    return LONGER if len(named) > len(our.frames) and not our.is_complete else None


def compare(recording: str, program: str, perf: str) -> Comparison:
    ours = read_samples(
        [program, "-q", "--no-inline", "--show-outcome", "--format", "script", recording])
    theirs = read_samples([perf, "script", "--no-inline", "--max-stack", "8192", "-i", recording])
    result = Comparison()
    for our, their in paired(ours, theirs):
        result.samples += 1
        result.their_weight += their.period if their else 0
        if not our or not their:
            result.unpaired += 1
            continue
        result.their_whole += reaches_entry_point(their.frames)
        result.our_whole += our.is_complete
        kind = kind_of_difference(our, their)
        if kind and (place := first_difference(our.frames, their.frames)):
            result.differences.setdefault((kind, place), []).append(our.number)
    return result


def report(recording: str, arguments: argparse.Namespace) -> bool:
    result = compare(recording, arguments.program, arguments.perf)
    folded = output_lines([arguments.program, "-q", recording])
    our_weight = sum(int(line.split()[-1]) for line in folded)
    differing = result.count(BEHIND) + result.count(APART)
    print(f"{recording}: weight {our_weight}, perf's {result.their_weight}; "
          f"{result.unpaired} samples unpaired; "
          f"{differing} of perf's {result.their_whole} whole chains differ",
          *result.largest_groups(arguments.show), sep="\n")
    return our_weight == result.their_weight and not result.unpaired and not differing


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--program", metavar="PATH", default=str(BUILD_FOLDER / "perf-unwind"),
                        help="default: %(default)s")
    parser.add_argument("--perf", default="perf", metavar="PATH")
    parser.add_argument("--show", type=int, default=10, metavar="N",
                        help="groups of differences per recording (default: 10)")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", metavar="recording")
    add_common_options(parser)
    arguments = parser.parse_args()
    agreements = [report(recording, arguments) for recording in arguments.recordings]
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
