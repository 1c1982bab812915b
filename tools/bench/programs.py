"""The command lines of perf-unwind and its peers."""
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from measure import Command, pipeline

CONVERT = "--convert-callchain"


def can_convert(perf: str) -> bool:
    usage = subprocess.run([perf, "inject", "-h"], capture_output=True, text=True, check=False)
    return CONVERT in usage.stdout + usage.stderr


def fed_from(recording: Path, command: Command) -> Command:
    piped = pipeline(("cat", str(recording)), command.arguments)
    return replace(command, arguments=piped.arguments)


@dataclass(frozen=True)
class Programs:
    """Absolute paths. A peer that is not installed is None, and its columns are left out."""
    perf_unwind: str
    samply: str | None
    hotspot: str | None
    perfs: dict[str, str]  # by title, such as "perf 6.1"
    stackcollapse: str | None

    def ours(self, recording: Path | str, *options: str) -> Command:
        return Command((self.perf_unwind, *options, str(recording)),
                       discards_output="script" in options, must_finish=True)

    def samply_import(self, recording: Path) -> dict[str, Command]:
        if not self.samply:
            return {}
        return {"samply": Command((self.samply, "import", "-s", "--unstable-presymbolicate",
                                   "-o", "profile.json", str(recording)))}

    def hotspot_parser(self, recording: Path | str) -> dict[str, Command]:
        if not self.hotspot:
            return {}
        source = () if recording == "-" else ("--input", str(recording))
        return {"hotspot": Command((self.hotspot, "--max-frames", "1024", *source),
                                   discards_output=True)}

    def perf_script(self, recording: Path | str, *options: str) -> dict[str, Command]:
        return {title: Command((perf, "script", *options, "-i", str(recording)),
                               discards_output=True)
                for title, perf in self.perfs.items()}

    def perf_report(self, recording: Path) -> dict[str, Command]:
        return {title: Command((perf, "report", "--stdio", "-i", str(recording)),
                               discards_output=True)
                for title, perf in self.perfs.items()}

    def perf_inject(self, recording: Path) -> dict[str, Command]:
        return {title: Command((perf, "inject", CONVERT, "-i", str(recording), "-o", "small.data"))
                for title, perf in self.perfs.items() if can_convert(perf)}

    def perf_folded(self, recording: Path) -> dict[str, Command]:
        """Without stackcollapse-perf.pl this is perf script alone, which favours perf."""
        scripts = self.perf_script(recording)
        if not self.stackcollapse:
            return scripts
        return {title: pipeline(script.arguments, (self.stackcollapse,))
                for title, script in scripts.items()}


def perf_title(perf: str) -> str:
    version = subprocess.check_output([perf, "--version"], text=True).split()[-1]
    return "perf " + ".".join(version.split(".")[:2])
