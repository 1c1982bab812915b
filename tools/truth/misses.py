"""Explains the samples that are not exact, grouped by the function that was not unwound."""

import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

from grading import UNHELD, Miss
from true_chains import Truth

# A stripped subject keeps its symbols under this suffix, where no unwinder looks.
SYMBOLS_SUFFIX = ".symbols"
MOST_ADDRESSES_SHOWN = 8


class Place(NamedTuple):
    path: str
    address: int  # in the file, as objdump shows it


def true_places(truth: Truth, number: int) -> list[Place]:
    sample = truth.samples[number]
    chain = [(sample.pc, sample.mapping)]
    chain += [(f.address - (f.kind == "call"), f.mapping) for f in truth.callers(sample.top)]
    return [Place(truth.mappings[m].path, pc - truth.mappings[m].load_bias) for pc, m in chain]


def function_names(places: Iterable[Place]) -> dict[Place, str]:
    by_file = defaultdict(list)
    for place in set(places):
        by_file[place.path].append(place)
    names: dict[Place, str] = {}
    for path, wanted in by_file.items():
        file = path + SYMBOLS_SUFFIX if Path(path + SYMBOLS_SUFFIX).exists() else path
        lines = subprocess.run(
            ["addr2line", "--functions", "--exe", file],
            input="".join(f"{place.address:x}\n" for place in wanted),
            capture_output=True,
            text=True,
        ).stdout.splitlines()
        names.update(zip(wanted, lines[::2] or ["??"] * len(wanted)))
    return names


def describe_misses(truth: Truth, misses: list[Miss], most_groups: int) -> Iterator[str]:
    """Largest groups first. Samples that lack the bytes come last: no unwinder is to blame."""
    chains = [true_places(truth, miss.number) for miss in misses]
    names = function_names(place for chain in chains for place in chain)
    groups = defaultdict(list)
    for miss, chain in zip(misses, chains):
        last_right = chain[max(0, miss.true_frames - 1)]
        key = (miss.grade, miss.outcome, names[last_right], Path(last_right.path).name)
        groups[key].append((miss, chain, last_right.address))
    ranked = sorted(groups.items(), key=lambda group: (group[0][0] == UNHELD, -len(group[1])))
    for (grade, outcome, function, file), members in ranked[:most_groups]:
        addresses = sorted({address for _, _, address in members})
        shown = " ".join(f"{address:x}" for address in addresses[:MOST_ADDRESSES_SHOWN])
        more = " ..." if len(addresses) > MOST_ADDRESSES_SHOWN else ""
        said = f" [{outcome}]" if outcome else ""
        yield f"{len(members):6} {grade}{said} after {function} ({file}) at {shown}{more}"
        example, chain, _ = members[0]
        yield f"         sample {example.number}"
        yield "         true:    " + " < ".join(f"{names[p]}@{p.address:x}" for p in chain)
        yield "         printed: " + " < ".join(printed_names(example.printed))
    if len(ranked) > most_groups:
        yield f"       and {len(ranked) - most_groups} smaller groups"


def printed_names(frame_lines: bytes) -> Iterator[str]:
    for line in frame_lines.decode(errors="backslashreplace").splitlines():
        address, _, rest = line.strip().partition(" ")
        name = rest.rpartition(" (")[0]
        yield address if name in ("", "[unknown]") else name
