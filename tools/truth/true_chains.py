"""Reads the recorder's truth.txt, whose format recorder/truth_file.h describes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Mapping(NamedTuple):
    start: int
    file_offset: int
    load_bias: int
    path: str


class Frame(NamedTuple):
    address: int
    mapping: int
    caller: int
    kind: str


class Sample(NamedTuple):
    pc: int
    mapping: int
    top: int
    held: int


@dataclass
class Truth:
    """Mappings and frames are indexed by their numbers, and number 0 stands for none."""

    mappings: list[Mapping] = field(default_factory=lambda: [Mapping(0, 0, 0, "")])
    frames: list[Frame] = field(default_factory=lambda: [Frame(0, 0, 0, "")])
    samples: list[Sample] = field(default_factory=list)
    destinations: dict[int, int] = field(default_factory=dict)

    def callers(self, top: int) -> list[Frame]:
        """The frames from `top` outwards."""
        chain = []
        while top:
            chain.append(self.frames[top])
            top = chain[-1].caller
        return chain

    def offset_bias(self, mapping: int) -> int:
        """A run-time address in this mapping, minus its file offset."""
        return self.mappings[mapping].start - self.mappings[mapping].file_offset


def parse_truth(text: str) -> Truth:
    truth = Truth()
    for line in text.splitlines():
        match line.split(" ", 4):
            case ["sample", pc, mapping, top, held]:
                truth.samples.append(Sample(int(pc, 16), int(mapping), int(top), int(held)))
            case ["frame", address, mapping, caller, kind]:
                truth.frames.append(Frame(int(address, 16), int(mapping), int(caller), kind))
            case ["mapping", start, offset, bias, path]:
                truth.mappings.append(Mapping(int(start, 16), int(offset, 16), int(bias, 16), path))
            case ["jump", frame, destination]:
                truth.destinations[int(frame)] = int(destination)
            case _:
                raise ValueError(f"not a line of a truth file: {line[:80]!r}")
    return truth


def read_truth(folder: Path) -> Truth:
    return parse_truth((folder / "truth.txt").read_text(errors="surrogateescape"))
