"""What is measured. Each public method of Rows prints one part of the report."""
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from measure import Command
from programs import Programs, fed_from
from report import COST_HEADINGS, Race, Report, costs, megabytes, milliseconds, print_table

LARGE_RECORDINGS = ["cxx", "python", "rust", "rustc", "build", "node", "go", "sqlite", "openssl"]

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
    large_names: list[str]

    def _present(self, *names: str) -> list[Path]:
        return [path for name in names if (path := self.corpus / f"{name}.data").exists()]

    def _races(self, peers: Callable[[Path], dict[str, Command]], *options: str) -> list[Race]:
        return [Race(path.stem, self.programs.ours(path, *options), peers(path))
                for path in self._present(*self.large_names)]

    def samply(self) -> None:
        """the headline: folded stacks against samply, in time and memory"""
        peer = self.programs.samply_import
        self.report.race("`--no-inline` against samply", self._races(peer, "--no-inline"),
                         mean=5, each=3)
        self.report.race("`--no-inline -j1` against samply, CPU time",
                         self._races(peer, "--no-inline", "-j1"), mean=3, by_cpu=True)
        races = self._races(peer)
        self.report.race("Default options against samply", races, mean=2.5, each=1)
        peaks = {race.name: (self.report.measure(race.ours), self.report.measure(command))
                 for race in races for command in race.peers.values()}
        shares = {name: ours.peak_megabytes / theirs.peak_megabytes
                  for name, (ours, theirs) in peaks.items()}
        if peaks:
            print_table("Peak memory, default options", ["Recording", "MB", "samply MB", "Share"],
                        [[name, *map(megabytes, pair), f"{shares[name]:.2f}x"]
                         for name, pair in peaks.items()])
        self.report.at_most("Peak memory as a share of samply's", shares, 1)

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
        """--format script against perf script (slow)"""
        peer = self.programs.perf_script
        self.report.race("`--format script` against `perf script`",
                         self._races(peer, "--format", "script"), each=10)
        self.report.race("`--format script` against `perf script`, both with `--no-inline`",
                         self._races(lambda path: peer(path, "--no-inline"),
                                     "--format", "script", "--no-inline"), each=10)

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
        ratios: dict[str, dict[str, float]] = {variant: {} for variant in variants}
        rows = []
        for path in self._present(*self.large_names):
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
        for variant in OTHER_OUTPUTS:
            self.report.at_most(f"`{variant}` against folded", ratios[variant], 1.5)

    def threads(self) -> None:
        """two threads against one, on each recording of over 2 GB"""
        paths = [path for path in self._present(f"file-{LONG}", *self.large_names)
                 if path.stat().st_size >= BYTES_FOR_THREADS]
        variants: list[list[str]] = [[], ["--no-inline"]]
        races = [Race(" ".join([path.stem, *options]), self.programs.ours(path, "-j2", *options),
                      {"`-j1`": self.programs.ours(path, "-j1", *options)})
                 for path in paths for options in variants]
        for race in races:
            self.report.measure_in_turns([race.ours, *race.peers.values()])
        self.report.race("Two threads against one", races, each=1.7)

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

    def batch(self) -> None:
        """100 small recordings of one program in one run, against a run for each"""
        paths = tuple(map(str, sorted((self.corpus / "batch").glob("*.data"))))
        loop = 'for recording; do {} "$recording"; done'
        commands = {name: (self.programs.perf_unwind, *OTHER_OUTPUTS.get(name, ()))
                    for name in ("folded", "stats", "check")}
        self.report.race("A batch of 100 against 100 runs", [
            Race(name, Command((*command, *paths), must_finish=True),
                 {"100 runs": Command(("sh", "-ec", loop.format(shlex.join(command)), "-",
                                       *paths))})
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
