"""The builds that are measured, and how they are recorded."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
UNCHANGED = "unchanged"


@dataclass(frozen=True)
class Workload:
    name: str
    frequency: int = 20000
    stack_size: int = 512
    command: tuple[str, ...] = ()  # empty for a C file of ours
    libraries: tuple[str, ...] = ()


@dataclass(frozen=True)
class Series:
    """Runs of one build of a workload."""

    workload: Workload
    change: str = UNCHANGED
    flags: tuple[str, ...] = ()
    is_regression: bool = False
    culprit: str | None = None  # the function that a regression which shifts shares must name
    runs_per_round: int = 1

    def folder(self, root: Path) -> Path:
        return root / self.workload.name / self.change

    def profiles(self, root: Path) -> list[Path]:
        return sorted(self.folder(root).glob("*.pb.gz"))


def changes_of(workload: Workload, culprits: dict[str, str], renamed: str) -> list[Series]:
    def regression(change: str, culprit: str | None) -> Series:
        flag = "-DCHANGE=" + change.upper().replace("-", "_")
        return Series(workload, change, (flag,), is_regression=True, culprit=culprit)

    culprits = {**culprits, "system-calls": "write_log", "page-faults": "fill_buffer"}
    return [
        Series(workload, runs_per_round=3),
        *(regression(change, culprit) for change, culprit in culprits.items()),
        regression("uniform", None),
        Series(workload, "rename", (f"-D{renamed}={renamed}_v2",)),
        Series(workload, "inlining-on", ("-DUSUALLY_CALLED=INLINED",)),
        Series(workload, "inlining-off", ("-DUSUALLY_INLINED=CALLED",)),
        Series(workload, "faster", ("-DCHANGE=FASTER",)),
        Series(workload, "relink", ("-no-pie", "-ffunction-sections", "-Wl,--sort-section=name")),
    ]


PYTHON = ("/usr/bin/python3", str(WORKLOADS / "interpreter.py"))
COMPILER = ("cc", "-O2", "-S", *map(str, sorted(WORKLOADS.glob("*.c"))))
ALL_SERIES = [
    *changes_of(
        Workload("steady"),
        {"slower-leaf": "parse_header", "new-callee": "validate", "extra-calls": "look_up"},
        renamed="evaluate",
    ),
    *changes_of(
        Workload("database", 10000, 6144, libraries=("-l:libsqlite3.a", "-lm")),
        {"slower-leaf": "checksum", "new-callee": "sqlite3_prepare_v2", "extra-calls": "report"},
        renamed="lookup",
    ),
    Series(Workload("memory"), runs_per_round=2),
    Series(Workload("threads"), runs_per_round=2),
    Series(Workload("python", 10000, 2048, PYTHON), runs_per_round=2),
    Series(Workload("compiler", 10000, 2048, COMPILER), runs_per_round=2),
]


def build(series: Series, folder: Path) -> tuple[str, ...]:
    """Returns the command to record. Without debug information, inlining changes the stacks."""
    workload = series.workload
    if not workload.command and not (folder / workload.name).exists():
        source = WORKLOADS / f"{workload.name}.c"
        options = ["-O2", "-fno-optimize-sibling-calls", "-pthread", *series.flags]
        command = ["cc", *options, str(source), "-o", workload.name, *workload.libraries]
        subprocess.run(command, cwd=folder, check=True)
    return workload.command or (f"./{workload.name}",)


def record(program: Path, series: Series, profile: Path) -> None:
    folder, workload = profile.parent, series.workload
    folder.mkdir(parents=True, exist_ok=True)
    options = f"-q -N -B --no-bpf-event -e cpu-clock -F {workload.frequency} -m 8M"
    stacks = f"--call-graph=dwarf,{workload.stack_size}"
    command = ["perf", "record", *options.split(), stacks, "--", *build(series, folder)]
    subprocess.run(command, cwd=folder, check=True)
    subprocess.run([program, "-q", "--format", "pprof", "-o", profile], cwd=folder, check=True)
    (folder / "perf.data").unlink()


def record_rounds(program: Path, root: Path, rounds: int) -> None:
    """Each round runs every build, so that all of them meet the machine's changing load."""
    for round_number in range(rounds):
        for series in ALL_SERIES:
            for repeat in range(series.runs_per_round):
                profile = series.folder(root) / f"{round_number:03}-{repeat}.pb.gz"
                if not profile.exists():
                    record(program, series, profile)
