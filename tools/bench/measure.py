"""Times commands and measures their peak memory."""
import os
import shlex
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

SECONDS_PER_COMMAND = 1.0
FEWEST_RUNS, MOST_RUNS = 3, 15
# A run this long is not repeated: warming up and start-up noise no longer matter.
SLOW_SECONDS = 2.5
SECONDS_TO_FINISH = 30.0  # however low the cap is
TIMEOUT_STATUS = 124


@dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]
    discards_output: bool = False
    cold_file: Path | None = None  # dropped from the page cache before each run
    must_finish: bool = False  # reaching the cap is a failure, not a lower bound


@dataclass(frozen=True)
class Measurement:
    wall: float
    cpu: float
    peak_megabytes: float
    capped: bool = False  # stopped early, so every figure is a lower bound


class Run(NamedTuple):
    wall: float
    cpu: float
    capped: bool
    read_the_disk: bool


class CommandFailed(Exception):
    pass


def pipeline(*stages: tuple[str, ...]) -> Command:
    return Command(("bash", "-o", "pipefail", "-c", " | ".join(map(shlex.join, stages))))


def drop_from_page_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Stopwatch:
    """Runs commands in a scratch folder. Each is measured once, however many tables show it."""

    def __init__(self, scratch: Path, cap_seconds: float) -> None:
        self.scratch = scratch
        self.cap_seconds = cap_seconds
        self.known: dict[Command, Measurement] = {}

    def measure(self, command: Command) -> Measurement:
        if command not in self.known:
            if sys.stderr.isatty():
                print(shlex.join(command.arguments), file=sys.stderr)
            self.known[command] = self._repeat(command)
        return self.known[command]

    def measure_in_turns(self, commands: list[Command]) -> None:
        """For a close ratio: a drift in the machine's speed then falls on all the commands."""
        earlier = [self.measure(command) for command in commands]
        if any(measurement.capped for measurement in earlier):
            return
        turns = [[self._run(command) for command in commands] for _ in range(MOST_RUNS)]
        for command, measurement, runs in zip(commands, earlier, zip(*turns)):
            self.known[command] = replace(measurement,
                                          wall=statistics.median(run.wall for run in runs),
                                          cpu=statistics.median(run.cpu for run in runs))

    def _repeat(self, command: Command) -> Measurement:
        cap = max(self.cap_seconds, SECONDS_TO_FINISH if command.must_finish else 0)
        # A child of Python starts with Python's peak memory, hence GNU time in between.
        wrapper = ("time", "-qf", "%M", "-o", "peak", "timeout", str(cap))
        first = self._run(command, wrapper)
        if first.read_the_disk and not command.cold_file:
            first = self._run(command, wrapper)
        if first.capped and command.must_finish:
            raise CommandFailed(f"{shlex.join(command.arguments)} took over {cap:g} s")
        peak = int((self.scratch / "peak").read_text()) * 1024 / 1e6
        runs = [first]
        if not first.capped and first.wall < SLOW_SECONDS:
            count = min(MOST_RUNS, max(FEWEST_RUNS, int(SECONDS_PER_COMMAND / first.wall)))
            runs = [self._run(command) for _ in range(count)]
        return Measurement(statistics.median(run.wall for run in runs),
                           statistics.median(run.cpu for run in runs), peak, first.capped)

    def _run(self, command: Command, wrapper: tuple[str, ...] = ()) -> Run:
        for leftover in self.scratch.iterdir():
            leftover.unlink()
        if command.cold_file:
            drop_from_page_cache(command.cold_file)
        output = Path(os.devnull) if command.discards_output else self.scratch / "stdout"
        errors = self.scratch / "stderr"
        with output.open("wb") as stdout, errors.open("wb") as stderr:
            start = time.perf_counter()
            process = subprocess.Popen(wrapper + command.arguments, cwd=self.scratch,
                                       stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, TIMEOUT_STATUS):
            raise CommandFailed(f"{shlex.join(command.arguments)} ended with status "
                                f"{process.returncode}:\n{errors.read_text(errors='replace')}")
        return Run(wall, usage.ru_utime + usage.ru_stime, process.returncode == TIMEOUT_STATUS,
                   usage.ru_inblock > 0)
