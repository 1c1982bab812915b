"""Measures the work that only one thread can do, and predicts what more cores would gain."""
import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import Command, CommandFailed

RUNS = 5


@dataclass(frozen=True)
class SerialWork:
    """In seconds, from runs with two threads."""
    alone: float
    locked: float

    def predicted_gain(self, one_thread: float, cores: int) -> float:
        """The rest is taken to be shared evenly, until the lock is never free."""
        return one_thread / (self.alone + max(self.locked, (one_thread - self.alone) / cores))


def measure(command: Command, scratch: Path) -> SerialWork:
    """The command must be quiet, and use two threads."""
    library, output = scratch / "serial.so", scratch / "serial.out"
    runs = []
    try:
        subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                        Path(__file__).with_suffix(".c")], check=True)
        for _ in range(RUNS):
            output.unlink(missing_ok=True)
            with output.open("wb") as stdout:
                run = subprocess.run(command.arguments, stdout=stdout, stderr=subprocess.PIPE,
                                     env=os.environ | {"LD_PRELOAD": str(library)}, check=True)
            runs.append([float(word) for word in run.stderr.split()[-2:]])
    except (OSError, subprocess.CalledProcessError) as failure:
        raise CommandFailed(failure) from failure
    return SerialWork(*(statistics.median(column) for column in zip(*runs)))
