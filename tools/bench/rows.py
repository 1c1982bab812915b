"""What is measured. Each public method of Rows prints one part of the report."""
import shlex
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, Sequence

import overhead
import serial_work
from measure import Command
from programs import Programs, fed_from
from report import COST_HEADINGS, Race, Report, costs, megabytes, milliseconds, print_table

LARGE_RECORDINGS = ["cxx", "python", "rust", "rustc", "build", "node", "go", "sqlite", "openssl"]
UNSEEN_RECORDINGS = ["unseen-perl", "unseen-git", "unseen-xz"]
# For the rows whose peers are too slow to be run on them all.
FEW_LARGE_RECORDINGS = ["cxx", "clang"]
SMALL_RECORDING = "tiny"

# Against samply, on each program.
LEAST_WITHOUT_INLINES, LEAST_BY_DEFAULT = 8, 6

OTHER_OUTPUTS: dict[str, tuple[str, ...]] = {
    "stats": ("stats",),
    "check": ("check", "--min-complete", "0", "--max-share", "main=100"),
    "pprof": ("--format", "pprof"),
    "html": ("--format", "html"),
}

STRESS_SIZES = {
    "processes": (1250, 5000),
    "threads": (250, 1000),
    "mappings": (12500, 50000),
    "jitmap": (25000, 100000),
    "jitdump": (25000, 100000),
    "depth": (500, 2000),
}
SHAPES = {
    "straight": "straight function without CFI",
    "branchy": "branchy function without CFI",
    "stripped": "branchy function without CFI, stripped",
    "namespaces": "nested namespaces in DWARF",
}
SHAPE_SIZES = 3000, 30000
FEW_BASELINES, MANY_BASELINES = 100, 1000
FEW_SWITCHES, MANY_SWITCHES = "switches-10000", "switches-1000000"
SHORT, LONG = 3, 30
BYTES_FOR_THREADS = 2_000_000_000


@dataclass(frozen=True)
class Growth:
    """One job at two sizes."""
    name: str
    small: Command
    large: Command
    factor: float


@dataclass(frozen=True)
class Rows:
    report: Report
    programs: Programs
    corpus: Path
    only: list[str]  # if there are any, they replace the large recordings

    def _present(self, *names: str) -> list[Path]:
        return [path for name in names if (path := self.corpus / f"{name}.data").exists()]

    def _large(self, names: Sequence[str] = LARGE_RECORDINGS) -> list[Path]:
        return self._present(*(self.only or names))

    def _small_and(self, large: Sequence[str]) -> list[Path]:
        return list(dict.fromkeys(self._present(SMALL_RECORDING) + self._large(large)))

    def _profiles(self, name: str) -> list[str]:
        return sorted(map(str, (self.corpus / name).glob("*.folded")))

    def _races(self, peers: Callable[[Path], dict[str, Command]], *options: str,
               on: list[Path] | None = None) -> list[Race]:
        """Start-up outweighs all else on a small recording, so there it is enough to win."""
        return [Race(path.stem, self.programs.ours(path, *options), peers(path),
                     target=1 if path.stem in (SMALL_RECORDING, FEW_SWITCHES) else None)
                for path in (self._large() if on is None else on)]

    def _against_folded(self, paths: list[Path], variants: dict[str, tuple[str, ...]]
                        ) -> dict[str, dict[str, float]]:
        """Prints and returns each variant's wall time as a multiple of the default run's."""
        ratios: dict[str, dict[str, float]] = {variant: {} for variant in variants}
        rows = []
        for path in paths:
            self.report.measure_in_turns([self.programs.ours(path, *options)
                                          for options in [(), *variants.values()]])
            folded = self.report.measure(self.programs.ours(path))
            for variant, options in variants.items():
                wall = self.report.measure(self.programs.ours(path, *options)).wall
                ratios[variant][path.stem] = wall / folded.wall
            rows.append([path.stem, milliseconds(folded),
                         *(f"{ratios[variant][path.stem]:.2f}x" for variant in variants)])
        print_table("Wall time as a multiple of the folded run",
                    ["Recording", "Folded ms", *(f"`{variant}`" for variant in variants)], rows)
        return ratios

    def _peaks(self, title: str, races: list[Race], most: float) -> None:
        """Judges our peak memory as a multiple of the peer's. A race has at most one."""
        peaks = {race.name: (self.report.measure(race.ours), self.report.measure(command))
                 for race in races for command in race.peers.values()}
        ratios = {name: ours.peak_megabytes / theirs.peak_megabytes
                  for name, (ours, theirs) in peaks.items()}
        if peaks:
            print_table(title, ["Recording", "MB", f"{next(iter(races[0].peers))} MB", "Share"],
                        [[name, *map(megabytes, pair), f"{ratios[name]:.2f}x"]
                         for name, pair in peaks.items()])
        self.report.at_most(title, ratios, most)

    def samply(self) -> None:
        """the headline: folded stacks against samply, in time and memory"""
        peer = self.programs.samply_import
        self.report.race("`--no-inline` against samply", self._races(peer, "--no-inline"),
                         mean=12, each=LEAST_WITHOUT_INLINES)
        self.report.race("`--no-inline -j1` against samply, CPU time",
                         self._races(peer, "--no-inline", "-j1"), mean=3, by_cpu=True)
        races = self._races(peer)
        self.report.race("Default options against samply", races, mean=8, each=LEAST_BY_DEFAULT)
        self._peaks("Peak memory against samply's, default options", races, 1)

    def deep(self) -> None:
        """clang with 64,000-byte dumps against samply"""
        self.report.race("Deep stacks against samply, default options",
                         self._races(self.programs.samply_import, on=self._present("clang")),
                         each=10)

    def unseen(self) -> None:
        """programs that perf-unwind was not tuned on, against samply"""
        peer, paths = self.programs.samply_import, self._present(*UNSEEN_RECORDINGS)
        self.report.race("Unseen programs, `--no-inline` against samply",
                         self._races(peer, "--no-inline", on=paths), each=LEAST_WITHOUT_INLINES)
        self.report.race("Unseen programs, default options against samply",
                         self._races(peer, on=paths), each=LEAST_BY_DEFAULT)

    def hotspot(self) -> None:
        """default options against hotspot's parser"""
        self.report.race("Default options against hotspot's parser",
                         self._races(self.programs.hotspot_parser), each=1)

    def perf(self) -> None:
        """default options against perf script and stackcollapse-perf.pl (slow)"""
        rival = "piped into stackcollapse-perf.pl" if self.programs.stackcollapse else "alone"
        self.report.race(f"Default options against `perf script` {rival}",
                         self._races(self.programs.perf_folded), mean=30)

    def script(self) -> None:
        """the script command and --format script against perf script (slow)"""
        paths = self._small_and(LARGE_RECORDINGS)
        for note, options in {"": (), ", both with `--no-inline`": ("--no-inline",)}.items():
            def peer(path: Path) -> dict[str, Command]:
                return self.programs.perf_script(path, *options)
            self.report.race(f"`script` against `perf script`{note}",
                             self._races(peer, "script", *options, "-i", on=paths), each=15)
            self.report.race(f"`--format script` against `perf script`{note}",
                             self._races(peer, "--format", "script", *options), each=10)

    def report_(self) -> None:
        """the report command against the folded run and against perf report (slow)"""
        paths = self._small_and(FEW_LARGE_RECORDINGS)
        ratios = self._against_folded(paths, {"report": ("report",)})
        self.report.at_most("`report` against folded", ratios["report"], 1.2)
        self.report.race("`report` against `perf report --stdio`",
                         self._races(self.programs.perf_report, "report", on=paths), each=1)

    def convert(self) -> None:
        """--format perf against the folded run and against perf inject --convert-callchain"""
        paths, options = self._small_and(FEW_LARGE_RECORDINGS), ("--format", "perf")
        ratios = self._against_folded(paths, {"--format perf": options})
        self.report.at_most("`--format perf` against folded", ratios["--format perf"], 2)
        # perf 7.2 aborts on some recordings with large dumps.
        races = map(self.report.without_failing_peers,
                    self._races(self.programs.perf_inject, *options, on=paths))
        self.report.race("`--format perf` against `perf inject --convert-callchain`", list(races),
                         each=20)

    def wall(self) -> None:
        """--event wall against the plain run and against samply"""
        paths, options = self._present(FEW_SWITCHES, MANY_SWITCHES), ("--event", "wall")
        ratios = self._against_folded(paths, {"--event wall": options})
        self.report.at_most("`--event wall` against folded", ratios["--event wall"], 1.5)
        self.report.race("`--event wall` against samply",
                         self._races(self.programs.samply_import, *options, on=paths), each=5)
        self._peaks("Peak memory of `--event wall` against folded", self._races(
            lambda path: {"Folded": self.programs.ours(path)}, *options, on=paths), 1.5)

    def record(self) -> None:
        """how much the record command slows real programs, against perf record (slow)"""
        ours, theirs = overhead.recorders(self.programs.perf_unwind)
        self.report.race("Recording a command that does nothing", [
            Race("true", Command((*ours, "true"), must_finish=True),
                 {"perf record": Command((*theirs, "true"))})])
        # Like the corpus, the recordings should be on a real disk.
        with tempfile.TemporaryDirectory(dir=self.corpus) as scratch:
            overhead.judge(self.report, self.programs.perf_unwind, Path(scratch))

    def tiny(self) -> None:
        """start-up cost against every peer"""
        programs = self.programs
        self.report.race("A tiny recording, default options", [
            Race(path.stem, programs.ours(path), programs.samply_import(path)
                 | programs.hotspot_parser(path) | programs.perf_script(path, "--no-inline"))
            for path in self._present("tiny")], each=1)

    def outputs(self) -> None:
        """stats, check, pprof, html, --lines and --stitch against the folded run"""
        variants = OTHER_OUTPUTS | {option: (option,) for option in ("--lines", "--stitch")}
        ratios = self._against_folded(self._large(), variants)
        for variant in OTHER_OUTPUTS:
            self.report.at_most(f"`{variant}` against folded", ratios[variant], 1.5)

    def threads(self) -> None:
        """two threads against one, on each recording of over 2 GB"""
        paths = [path for path in self._present(f"file-{LONG}") + self._large()
                 if path.stat().st_size >= BYTES_FOR_THREADS]
        variants: list[list[str]] = [[], ["--no-inline"]]
        races = [Race(" ".join([path.stem, *options]), self.programs.ours(path, "-j2", *options),
                      {"`-j1`": self.programs.ours(path, "-j1", *options)})
                 for path in paths for options in variants]
        for race in races:
            self.report.measure_in_turns([race.ours, *race.peers.values()])
        self.report.race("Two threads against one", races, each=1.7)

    def cores(self) -> None:
        """peak memory with 64 threads against two"""
        self._peaks("Peak memory at `-j64` against `-j2`", self._races(
            lambda path: {"`-j2`": self.programs.ours(path, "-j2")}, "-j64",
            on=self._large(["clang"])), 1.4)

    def serial(self) -> None:
        """the work that only one thread can do, and what it predicts for more cores"""
        rows, shares = [], {}
        for path in self._large(["build-100", "clang-100"]):
            one, two = (self.programs.ours(path, "-q", jobs) for jobs in ("-j1", "-j2"))
            self.report.measure_in_turns([one, two])
            whole = self.report.measure(one).wall
            with tempfile.TemporaryDirectory() as scratch:
                work = serial_work.measure(two, Path(scratch))
            shares[path.stem] = 100 * (work.alone + work.locked) / whole
            rows.append([path.stem, *(f"{1000 * time:,.0f}"
                                      for time in (whole, work.locked, work.alone)),
                         f"{shares[path.stem]:.1f}%",
                         f"{whole / self.report.measure(two).wall:.2f}x",
                         *(f"{work.predicted_gain(whole, cores):.1f}x" for cores in (16, 64))])
        print_table("Work that only one thread can do",
                    ["Recording", "`-j1` ms", "Under the lock, ms", "Alone, ms", "Share",
                     "Gain at `-j2`", "Predicted, 16 cores", "Predicted, 64 cores"], rows)
        self.report.at_most("Serial share of the `-j1` time", shares, 5, "%")

    def containers(self) -> None:
        """compressed and piped input against the peers that read it"""
        programs = self.programs
        # samply reads neither. It and hotspot's parser find no samples in a compressed file.
        races = [Race("compressed", programs.ours(path, "--no-inline"),
                      programs.perf_script(path, "--no-inline"))
                 for path in self._present(f"zstd-{SHORT}")]
        peers = programs.perf_script("-", "--no-inline") | programs.hotspot_parser("-")
        races += [Race("piped", fed_from(path, programs.ours("-", "--no-inline")),
                       {title: fed_from(path, command) for title, command in peers.items()})
                  for path in self._present(f"pipe-{SHORT}")]
        self.report.race("Compressed and piped input, `--no-inline`", races, each=2)

    def _growth(self, name: str, kind: str, sizes: tuple[int, int],
                command: Callable[[Path], Command]) -> list[Growth]:
        paths = self._present(*(f"{kind}-{size}" for size in sizes))
        if len(paths) < 2:
            return []
        return [Growth(name, command(paths[0]), command(paths[1]), sizes[1] / sizes[0])]

    def _print_growth(self, title: str, cases: list[Growth]) -> dict[str, float]:
        """Judges the growth of CPU time, and returns that of peak memory."""
        rows, cpu, memory = [], {}, {}
        for case in cases:
            small, large = self.report.measure(case.small), self.report.measure(case.large)
            cpu[case.name] = large.cpu / small.cpu / case.factor
            memory[case.name] = large.peak_megabytes / small.peak_megabytes
            rows.append([case.name, *map(" → ".join, zip(costs(small), costs(large))),
                         f"{case.factor:g}x", f"{large.cpu / small.cpu:.1f}x",
                         f"{memory[case.name]:.2f}x"])
        print_table(title, ["Case", *COST_HEADINGS, "Input grows", "CPU grows", "Memory grows"],
                    rows)
        # The margin allows for noise, and for caches that the larger input outgrows.
        self.report.at_most(f"{title}: growth of CPU time over that of the input", cpu, 1.25)
        return memory

    def _longer(self, name: str, kind: str, *options: str) -> list[Growth]:
        def command(path: Path) -> Command:
            if options == ("-",):
                return fed_from(path, self.programs.ours("-"))
            return self.programs.ours(path, *options)
        return self._growth(name, kind, (SHORT, LONG), command)

    def length(self) -> None:
        """time and memory on recordings ten times as long, in every container"""
        memory = self._print_growth("Ten times as long", [
            *self._longer("file", "file"),
            *self._longer("file on stdin", "file", "-"),
            *self._longer("compressed", "zstd"),
            *self._longer("pipe on stdin", "pipe", "-"),
            *self._longer("directory", "directory"),
            *self._longer("`--no-inline`", "file", "--no-inline"),
            *self._longer("`--format script`", "file", "--format", "script"),
            *self._longer("`--lines`", "file", "--lines"),
            *self._longer("`--stitch`", "file", "--stitch"),
        ])
        self.report.at_most("Ten times as long: growth of peak memory", memory, 1.5)

    def stress(self) -> None:
        """many processes, threads, mappings, JIT functions and frames, at two sizes"""
        self._print_growth("Stress cases", [
            case for kind, sizes in STRESS_SIZES.items()
            for case in self._growth(f"{kind} {sizes[0]:,} → {sizes[1]:,}", kind, sizes,
                                     self.programs.ours)])

    def shapes(self) -> None:
        """one function without CFI, and nested namespaces in DWARF, at two sizes"""
        self._print_growth("Ten times the code", [
            case for kind, name in SHAPES.items()
            for case in self._growth(name, kind, SHAPE_SIZES, self.programs.ours)])

    def erased(self) -> None:
        """a compiler with its CFI erased, against the same with CFI"""
        for path in self._present("erased"):
            intact = self.report.measure(self.programs.ours(path))
            erased = self.report.measure(self.programs.ours(path, f"--symfs={self.corpus}/erased"))
            print_table("A compiler with and without CFI", ["CFI", *COST_HEADINGS],
                        [["intact", *costs(intact)], ["erased", *costs(erased)]])
            self.report.at_most("CPU time without CFI against that with it",
                                {path.stem: erased.cpu / intact.cpu}, 2)

    def diff(self) -> None:
        """diff with ten times the baselines, and its JSON for 200,000 functions"""
        def command(profiles: list[str], *options: str) -> Command:
            return self.programs.ours(profiles[-1], "diff", "--weight", "samples", *options,
                                      *profiles[:-1])
        few = self._profiles(f"baselines-{FEW_BASELINES}")
        many = self._profiles(f"baselines-{MANY_BASELINES}")
        if few and many:
            self._print_growth("Ten times the baselines", [
                Growth("`diff`", command(few), command(many), MANY_BASELINES / FEW_BASELINES)])
        if profiles := self._profiles("functions-200000"):
            title, name = "`diff --format json --top 0`", "200,000 functions"
            cost = self.report.measure(command(profiles, "--format", "json", "--top", "0"))
            print_table(title, ["Case", *COST_HEADINGS], [[name, *costs(cost)]])
            self.report.under(f"Peak memory of {title}", {name: cost.peak_megabytes}, 300, " MB")

    def batch(self) -> None:
        """100 small recordings of one program in one run, against a run for each"""
        paths = tuple(map(str, sorted((self.corpus / "batch").glob("*.data"))))
        loop = 'for recording; do {} "$recording"; done'
        commands = {name: (self.programs.perf_unwind, *OTHER_OUTPUTS.get(name, ()))
                    for name in ("folded", "stats", "check")}
        self.report.race("A batch of 100 against 100 runs", [
            Race(name, Command((*command, *paths), must_finish=True),
                 {"100 runs": Command(("sh", "-ec", loop.format(shlex.join(command)), "-",
                                       *paths))}, target=4 if name == "stats" else None)
            for name, command in commands.items() if paths], each=5)

    def cold(self) -> None:
        """a recording that is not in the page cache, against samply and against reading it"""
        def races(peers: Callable[[Path], dict[str, Command]]) -> list[Race]:
            return [Race(path.stem, replace(self.programs.ours(path), cold_file=path),
                         {title: replace(command, cold_file=path)
                          for title, command in peers(path).items()})
                    for path in self._present("cxx", "build")]
        self.report.race("Cold page cache against samply", races(self.programs.samply_import))
        self.report.race("Cold page cache against `cat`", races(
            lambda path: {"cat": Command(("cat", str(path)), discards_output=True)}))

    def aarch64(self) -> None:
        """recordings of another CPU"""
        folder = self.corpus / "aarch64"
        options = (f"--symfs={folder}/sysroot", f"--buildid-dir={folder}/buildid-cache")
        print_table("aarch64", ["Recording", *COST_HEADINGS], [
            [path.stem, *costs(self.report.measure(self.programs.ours(path, *options)))]
            for path in sorted(folder.glob("recordings/*.data"))])
