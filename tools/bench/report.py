"""Prints measurements as Markdown tables and judges them against their targets."""
import operator
import statistics
import sys
from dataclasses import dataclass, replace
from typing import Sequence

from measure import Command, CommandFailed, Measurement, Stopwatch

RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Race:
    """perf-unwind against its peers on one recording."""
    name: str
    ours: Command
    peers: dict[str, Command]
    target: float | None = None  # in place of the one that the other races have


def bound(measurement: Measurement) -> str:
    return ">" if measurement.capped else ""


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x"


def milliseconds(measurement: Measurement, by_cpu: bool = False) -> str:
    return f"{bound(measurement)}{1000 * (measurement.cpu if by_cpu else measurement.wall):,.0f}"


def megabytes(measurement: Measurement) -> str:
    return f"{bound(measurement)}{measurement.peak_megabytes:,.0f}"


def costs(measurement: Measurement) -> list[str]:
    """The cells under COST_HEADINGS."""
    return [milliseconds(measurement), milliseconds(measurement, True), megabytes(measurement)]


COST_HEADINGS = ["Wall ms", "CPU ms", "Peak MB"]


def print_table(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for cells in (headings, ["---"] + ["--:"] * (len(headings) - 1), *rows):
        print("| " + " | ".join(cells) + " |", flush=True)


class Report:
    def __init__(self, stopwatch: Stopwatch) -> None:
        self.measure = stopwatch.measure
        self.measure_in_turns = stopwatch.measure_in_turns
        self.verdicts: list[list[str]] = []
        self.all_met = True

    def _judge(self, title: str, relation: str, target: float, figure: float, unit: str) -> None:
        met = RELATIONS[relation](figure, target)
        self.verdicts.append([title, f"{relation} {target:g}{unit}", f"{figure:.2f}{unit}",
                              "met" if met else "**missed**"])
        self.all_met &= met

    def _judge_worst(self, title: str, relation: str, target: float, figures: dict[str, float],
                     unit: str) -> None:
        if figures:
            worst = min if relation == "at least" else max
            name = worst(figures, key=figures.__getitem__)
            self._judge(f"{title} (worst: {name})", relation, target, figures[name], unit)

    def at_least(self, title: str, figures: dict[str, float], target: float,
                 unit: str = "x") -> None:
        self._judge_worst(title, "at least", target, figures, unit)

    def at_most(self, title: str, figures: dict[str, float], target: float,
                unit: str = "x") -> None:
        self._judge_worst(title, "at most", target, figures, unit)

    def under(self, title: str, figures: dict[str, float], target: float, unit: str) -> None:
        self._judge_worst(title, "under", target, figures, unit)

    def _can_run(self, command: Command) -> bool:
        try:
            self.measure(command)
        except CommandFailed as failure:
            print(f"Left out: {failure}", file=sys.stderr)
            return False
        return True

    def without_failing_peers(self, race: Race) -> Race:
        return replace(race, peers={title: command for title, command in race.peers.items()
                                    if self._can_run(command)})

    def race(self, title: str, races: Sequence[Race], *, mean: float | None = None,
             each: float | None = None, by_cpu: bool = False) -> None:
        """Ratios are the fastest peer's time over ours; `mean` and `each` are their targets."""
        races = [race for race in races if race.peers]
        if not races:
            print(f"\n{title}: not run, for want of a peer or a recording.")
            return
        peers = list(dict.fromkeys(peer for race in races for peer in race.peers))
        rows, ratios = [], {}
        for race in races:
            theirs = {peer: self.measure(command) for peer, command in race.peers.items()}
            ours = self.measure(race.ours)
            best = min(theirs.values(), key=lambda peer: peer.cpu if by_cpu else peer.wall)
            ratios[race.name] = best.cpu / ours.cpu if by_cpu else best.wall / ours.wall
            rows.append([race.name, *costs(ours),
                         *(milliseconds(theirs[p], by_cpu) if p in theirs else "" for p in peers),
                         bound(best) + times(ratios[race.name])])
        geometric_mean = statistics.geometric_mean(ratios.values())
        if len(rows) > 1 and not any(race.target for race in races):
            rows.append(["geometric mean", *[""] * (len(rows[0]) - 2), times(geometric_mean)])
        unit = "CPU ms" if by_cpu else "ms"
        print_table(title, ["Recording", *COST_HEADINGS, *(f"{peer} {unit}" for peer in peers),
                            "Ratio"], rows)
        if mean:
            self._judge(f"{title} (geometric mean)", "at least", mean, geometric_mean, "x")
        targets = {race.name: race.target or each for race in races}
        for target in filter(None, dict.fromkeys(targets.values())):
            self.at_least(title, {name: ratios[name] for name in ratios if targets[name] == target},
                          target)

    def print_verdicts(self) -> None:
        if self.verdicts:
            print_table("Targets", ["Measure", "Target", "Measured", "Verdict"], self.verdicts)
