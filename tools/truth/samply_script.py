#!/usr/bin/env python3
"""Unwinds a recording of truth-record with samply, and prints the chains as `perf script` does."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator

from grading import FIRST_SAMPLE_MICROSECONDS
from true_chains import read_truth

FIRST_SEGMENT = re.compile(r"^\s*LOAD\s+\S+\s+(\S+)", re.MULTILINE)


def image_bases(folder: Path) -> dict[str, int]:
    """samply counts addresses from where an image's first segment was loaded."""
    bases = {}
    for mapping in read_truth(folder).mappings[1:]:
        listing = subprocess.run(["readelf", "-lW", mapping.path], capture_output=True, text=True)
        segment = FIRST_SEGMENT.search(listing.stdout)
        bases[Path(mapping.path).name] = mapping.load_bias + (int(segment[1], 16) if segment else 0)
    return bases


def frame_addresses(thread: Any, library_bases: list[int]) -> Iterator[int]:
    for address, function in zip(thread["frameTable"]["address"], thread["frameTable"]["func"]):
        resource = thread["funcTable"]["resource"][function]
        if resource >= 0:
            yield library_bases[thread["resourceTable"]["lib"][resource]] + address
        else:  # in no library, and named by its address
            yield int(thread["stringArray"][thread["funcTable"]["name"][function]], 16)


def thread_samples(thread: Any, library_bases: list[int]) -> Iterator[tuple[float, str]]:
    """The time in milliseconds and the frame lines of each sample."""
    addresses = frame_addresses(thread, library_bases)
    lines = [f"\t{address:16x} [unknown] ()\n" for address in addresses]
    stacks: list[str] = []
    for frame, caller in zip(thread["stackTable"]["frame"], thread["stackTable"]["prefix"]):
        stacks.append(lines[frame] + (stacks[caller] if caller is not None else ""))
    for time, stack in zip(thread["samples"]["time"], thread["samples"]["stack"]):
        yield time, stacks[stack] if stack is not None else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samply", help="the program, version 0.13")
    parser.add_argument("folder", type=Path, help="the recorder's output folder")
    arguments = parser.parse_args()
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        recording = arguments.folder / "perf.data"
        command = [arguments.samply, "import", "--save-only", "-o", output.name, recording]
        subprocess.run(command, check=True, stdout=sys.stderr)
        profile = json.loads(Path(output.name).read_text())
    bases = image_bases(arguments.folder)
    library_bases = [bases.get(library["name"], 0) for library in profile["libs"]]
    samples = [s for thread in profile["threads"] for s in thread_samples(thread, library_bases)]
    first_time = min(time for time, _ in samples)
    for time, lines in samples:
        microseconds = FIRST_SAMPLE_MICROSECONDS + round((time - first_time) * 1000)
        print(f"subject 0 {microseconds / 1e6:.6f}: cpu-clock:\n{lines}")


if __name__ == "__main__":
    main()
