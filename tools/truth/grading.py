"""Grades the chains in `perf script` text against the truth, by their addresses alone."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import IO, Iterator, NamedTuple

from true_chains import Frame, Sample, Truth

EXACT = "exact"
UNHELD = "unheld"  # a true prefix, with every frame whose address is in the stack dump
SHORT = "short"  # any other true prefix, or a sample that was not printed
WRONG = "wrong"  # has a false, doubled or skipped frame

# Sample N is timed at one second plus N microseconds.
FIRST_SAMPLE_MICROSECONDS = 1_000_000
HEADER = re.compile(rb"(?: \[([a-z-]+)\])? +(\d+)\.(\d{6}): ")
FRAME_ADDRESS = re.compile(rb"^\t *([0-9a-f]+) ", re.MULTILINE)
INLINED_LINE = re.compile(rb"^(\t *[0-9a-f]+ ).*\(inlined\)\n(?=\1)", re.MULTILINE)
BORROWED_MARK = b"_[s]"
CHUNK_BYTES = 1 << 16

# What a tool may subtract from each kind of address. A planted one follows no call and stands
# before no interrupted instruction, so both conventions are in use.
ADJUSTMENTS = {"call": (1,), "interrupted": (0,), "planted": (0, 1)}


class Miss(NamedTuple):
    """A sample that is not exact."""

    number: int
    grade: str
    outcome: str
    true_frames: int  # how many printed frames are right, counting the sampled pc
    printed: bytes


@dataclass
class Score:
    exact: int = 0
    unheld: int = 0
    short: int = 0
    wrong: int = 0
    falsely_complete: int = 0  # called complete, and not exact
    repaired: int = 0  # exact thanks to borrowed frames

    @property
    def samples(self) -> int:
        return self.exact + self.unheld + self.short + self.wrong

    @property
    def exact_percent(self) -> float:
        """Of the samples that do not lack the bytes for it."""
        return 100 * self.exact / max(1, self.samples - self.unheld)

    @property
    def wrong_percent(self) -> float:
        return 100 * self.wrong / max(1, self.samples)

    def __str__(self) -> str:
        return (
            f"{self.samples} samples: {self.exact_percent:.3f}% exact, "
            f"{self.wrong_percent:.3f}% wrong ({self.short} short, {self.wrong} wrong, "
            f"{self.unheld} unheld, {self.falsely_complete} falsely complete, "
            f"{self.repaired} repaired)"
        )


@dataclass
class Grades:
    score: Score
    misses: list[Miss] = field(default_factory=list)


class Comparison(NamedTuple):
    matched: int
    printed: int
    expected: int

    @property
    def has_false_frame(self) -> bool:
        return self.matched < self.printed


class Grader:
    """Compares printed chains. Callers repeat over many samples, and are compared only once."""

    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        self.comparisons: dict[tuple[bytes, int, bool], Comparison] = {}

    def grade(self, sample: Sample, frame_lines: bytes) -> tuple[str, int]:
        """The grade, and how many frames are right."""
        leaf, _, caller_lines = frame_lines.partition(b"\n")
        if not leaf:
            return SHORT, 0
        address = int(leaf.split(None, 1)[0], 16)
        # perf 6.1 prints file offsets.
        as_offsets = address != sample.pc
        if as_offsets and address != sample.pc - self.truth.offset_bias(sample.mapping):
            return WRONG, 0
        callers = self.compare(caller_lines, sample.top, as_offsets)
        true_frames = 1 + callers.matched
        if callers.has_false_frame and sample.top in self.truth.destinations:
            callers = self.compare(caller_lines, self.truth.destinations[sample.top], as_offsets)
        if callers.has_false_frame:
            grade = WRONG
        elif callers.matched == callers.expected:
            grade = EXACT
        else:
            grade = UNHELD if callers.matched >= sample.held else SHORT
        return grade, true_frames

    def compare(self, lines: bytes, top: int, as_offsets: bool) -> Comparison:
        key = (lines, top, as_offsets)
        if key not in self.comparisons:
            printed = FRAME_ADDRESS.findall(lines)
            expected = self.truth.callers(top)
            matched = 0
            for address, frame in zip(printed, expected):
                if not self.is_frame(int(address, 16), frame, as_offsets):
                    break
                matched += 1
            self.comparisons[key] = Comparison(matched, len(printed), len(expected))
        return self.comparisons[key]

    def is_frame(self, printed: int, frame: Frame, as_offsets: bool) -> bool:
        bias = self.truth.offset_bias(frame.mapping) if as_offsets else 0
        return frame.address - bias - printed in ADJUSTMENTS[frame.kind]


def sample_blocks(script: IO[bytes]) -> Iterator[bytes]:
    """The text of each sample, without the lines that only name inlined calls."""
    rest = b""
    while chunk := script.read(CHUNK_BYTES):
        whole, _, rest = (rest + chunk).rpartition(b"\n\n")
        yield from without_inlined(whole).split(b"\n\n")
    yield without_inlined(rest)


def without_inlined(text: bytes) -> bytes:
    return INLINED_LINE.sub(b"", text) if b"(inlined)" in text else text


def printed_samples(script: IO[bytes], count: int) -> Iterator[tuple[int, bytes, bytes]]:
    """The number, outcome and frame lines of every sample. The last two are empty if absent."""
    absent = set(range(count))
    for block in sample_blocks(script):
        header, _, frame_lines = block.strip(b"\n").partition(b"\n")
        if not header:
            continue
        found = HEADER.search(header)
        number = int(found[2] + found[3]) - FIRST_SAMPLE_MICROSECONDS if found else -1
        if not found or number not in absent:
            raise ValueError(f"not a new sample of this recording: {header[:80]!r}")
        absent.remove(number)
        yield number, found[1] or b"", frame_lines
    for number in sorted(absent):
        yield number, b"", b""


def grade_script(truth: Truth, script: IO[bytes]) -> Grades:
    grader = Grader(truth)
    misses = []
    repaired = 0
    for number, outcome, lines in printed_samples(script, len(truth.samples)):
        grade, true_frames = grader.grade(truth.samples[number], lines)
        if grade != EXACT:
            misses.append(Miss(number, grade, outcome.decode(), true_frames, lines))
        elif BORROWED_MARK in lines:
            repaired += 1
    counts = Counter(miss.grade for miss in misses)
    score = Score(
        exact=len(truth.samples) - len(misses),
        unheld=counts[UNHELD],
        short=counts[SHORT],
        wrong=counts[WRONG],
        falsely_complete=sum(miss.outcome == "complete" for miss in misses),
        repaired=repaired,
    )
    return Grades(score, misses)
