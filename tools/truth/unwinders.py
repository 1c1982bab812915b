"""The programs that are graded, and how each is made to print `perf script` text."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, NamedTuple

from grading import Grades, grade_script
from true_chains import Truth

OUR_NAME = "perf-unwind"


class Unwinder(NamedTuple):
    name: str
    command: Callable[[Path, bool], list[str | Path]]  # of a recording's folder, and stitching


def version(program: str) -> str:
    text = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    found = re.search(r"\d+\.\d+", text)
    return found[0] if found else "unknown"


def perf_unwind(program: str) -> Unwinder:
    def command(folder: Path, stitch: bool) -> list[str | Path]:
        options = ["-q", "--format", "script", "--no-inline", "--show-outcome"]
        options += ["--stitch"] if stitch else []
        return [program, *options, "--buildid-dir", folder / "buildid", folder / "perf.data"]

    return Unwinder(OUR_NAME, command)


def perf(program: str) -> Unwinder:
    def command(folder: Path, _stitch: bool) -> list[str | Path]:
        cache, recording = folder / "buildid", folder / "perf.data"
        return [program, "--buildid-dir", cache, "script", "--no-inline", "-i", recording]

    return Unwinder(f"perf {version(program)}", command)


def samply(program: str) -> Unwinder:
    def command(folder: Path, _stitch: bool) -> list[str | Path]:
        return [sys.executable, Path(__file__).with_name("samply_script.py"), program, folder]

    return Unwinder(f"samply {version(program)}", command)


def grade_unwinder(unwinder: Unwinder, folder: Path, truth: Truth, stitch: bool) -> Grades:
    """Raises CalledProcessError, after passing on its messages, if the unwinder fails."""
    command = unwinder.command(folder, stitch)
    with tempfile.TemporaryFile() as messages:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages) as process:
            assert process.stdout
            grades = grade_script(truth, process.stdout)
        if process.returncode != 0:
            messages.seek(0)
            sys.stderr.buffer.write(messages.read())
            raise subprocess.CalledProcessError(process.returncode, command)
    return grades
