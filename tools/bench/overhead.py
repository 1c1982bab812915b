"""Measures `perf-unwind record` on real programs, with every core busy, and judges it.

Each workload does a fixed amount of work, one copy on each core, and times itself, so that the
recorder's start and end are left out. It runs plain, under perf writing the same dumps to a file,
and under `perf-unwind record`, in turns.
"""
import json
import os
import shlex
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from measure import CommandFailed
from report import Report, print_table

HERE = Path(__file__).resolve().parent
TURNS = 3

PYTHON = """
import ast, copy, difflib, inspect, pickle
source = inspect.getsource(difflib)
for _ in range(16):
    tree = ast.parse(source)
    compile(copy.deepcopy(tree), "difflib", "exec")
    text = ast.unparse(pickle.loads(pickle.dumps(tree)))
    list(difflib.unified_diff(source.splitlines(), text.splitlines()))
"""
PHP = """
for ($round = 0; $round < 250; $round++) {
    $rows = array_map(fn($i) => ["id" => $i, "name" => md5("$round $i")], range(1, 2000));
    usort($rows, fn($a, $b) => strcmp($a["name"], $b["name"]));
    json_decode(preg_replace_callback("/[a-f]+/", fn($m) => strtoupper($m[0]), json_encode($rows)));
}
"""


def workloads() -> dict[str, list[str]]:
    libc = subprocess.check_output(["cc", "-print-file-name=libc.so.6"], text=True).strip()
    return {
        "clang": ["clang++", "-O1", "-c", str(HERE / "workloads/indexer.cpp"), "-o", os.devnull],
        "CPython": [sys.executable, "-c", PYTHON],
        "gdb": ["gdb", "-nx", "-batch", "-ex", "maint expand-symtabs", libc],
        "PHP": ["php", "-r", PHP],
    }


@dataclass(frozen=True)
class Overhead:
    seconds: float
    perf_slowdown: float
    slowdown: float
    lost: int
    sample_bytes: float
    complete: float


def recorders(program: str) -> tuple[list[str], list[str]]:
    """Ours, and perf with the same settings. The command to record follows."""
    to_file = "perf record -q -B --no-bpf-event -e cpu-clock -F 999 --call-graph dwarf,65528 -m 32M"
    return [program, "record", "-q", "-N", "--"], [*to_file.split(), "-o", "perf.data", "--"]


def output_of(command: Sequence[str], scratch: Path) -> bytes:
    try:
        return subprocess.check_output(command, cwd=scratch, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError) as failure:
        raise CommandFailed(failure) from failure


def seconds_under(recorder: list[str], workload: list[str], scratch: Path) -> float:
    copies = f"{shlex.join(workload)} >/dev/null 2>&1 & " * len(os.sched_getaffinity(0))
    script = f"date +%s.%N; {copies} wait; date +%s.%N"
    (scratch / "perf.data").unlink(missing_ok=True)
    start, end = output_of([*recorder, "sh", "-c", script], scratch).split()
    return float(end) - float(start)


def measure(workload: list[str], program: str, scratch: Path) -> Overhead:
    # It warms the page cache too, and stops here if the workload is broken.
    output_of(workload, scratch)
    record, perf_record = recorders(program)
    in_turns: list[list[str]] = [[], perf_record, record]
    times, reports = [], []
    for _ in range(TURNS):
        times.append([seconds_under(recorder, workload, scratch) for recorder in in_turns])
        reports.append(json.loads(output_of([program, "stats", "--json"], scratch)))
    plain, under_perf, ours = (float(statistics.median(column)) for column in zip(*times))
    return Overhead(plain, 100 * (under_perf / plain - 1), 100 * (ours / plain - 1),
                    sum(report["lost_samples"] for report in reports),
                    (scratch / "perf.data").stat().st_size / reports[-1]["samples"],
                    min(report["complete_percent"] for report in reports))


def judge(report: Report, program: str, scratch: Path) -> None:
    rows = {name: measure(workload, program, scratch) for name, workload in workloads().items()}
    print_table("The cost of `record`",
                ["Workload", "Plain, s", "Slowdown under perf", "Under `record`", "Lost",
                 "Bytes a sample", "Complete"],
                [[name, f"{row.seconds:.2f}", f"{row.perf_slowdown:.1f}%", f"{row.slowdown:.1f}%",
                  str(row.lost), f"{row.sample_bytes:.0f}", f"{row.complete:.1f}%"]
                 for name, row in rows.items()])

    def figures(figure: Callable[[Overhead], float]) -> dict[str, float]:
        return {name: figure(row) for name, row in rows.items()}
    report.at_least("`record`: complete stacks", figures(lambda row: row.complete), 95, "%")
    report.under("`record`: size of a sample", figures(lambda row: row.sample_bytes), 1000, " B")
    report.at_most("`record`: lost samples", figures(lambda row: row.lost), 0, "")
    report.at_most("`record`: slowdown", figures(lambda row: row.slowdown), 15, "%")
    report.at_most("`record`: slowdown beyond that under perf",
                   figures(lambda row: row.slowdown - row.perf_slowdown), 0, "%")
