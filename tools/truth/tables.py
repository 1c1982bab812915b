"""Judges scores against their targets, and lays them out as Markdown tables."""

import math
from itertools import groupby
from typing import Iterator

from builds import Build, Target
from grading import Score
from unwinders import OUR_NAME

Scores = dict[str, Score]  # by the unwinder's name
TABLES_START = "<!-- tables: tools/truth/matrix.py -->\n"
TABLES_END = "<!-- end of tables -->\n"


def meets(score: Score, target: Target) -> bool:
    return (
        score.exact_percent >= target.least_exact_percent
        and score.wrong_percent <= target.most_wrong_percent
        and (score.falsely_complete == 0 or target.far_skid)
    )


def shares(score: Score, target: Target) -> str:
    percent = 100 * score.exact / max(1, score.samples) if target.far_skid else score.exact_percent
    exact = math.floor(percent * 1000) / 1000  # 100 only if all are
    return f"{exact:.3f} ({score.wrong_percent:.3f})"


def accuracy_cells(scores: Scores, peers: list[str], target: Target) -> dict[str, str]:
    cells = {peer: shares(scores[peer], target) if peer in scores else "" for peer in peers}
    if ours := scores.get(OUR_NAME):
        cells[OUR_NAME] = shares(ours, target)
        cells["Short"] = str(ours.short)
        cells["Wrong"] = str(ours.wrong)
        cells["Unheld"] = str(ours.unheld)
    return cells


def stitching_cells(scores: Scores) -> dict[str, str]:
    if not (ours := scores.get(OUR_NAME)):
        return {}
    cut = ours.samples - ours.exact + ours.repaired
    return {
        "Cut": f"{cut:,}",
        "Repaired": f"{100 * ours.repaired / max(1, cut):.1f}%",
        "Wrong, of all": f"{ours.wrong_percent:.2f}%",
    }


def build_row(build: Build, scores: Scores, peers: list[str]) -> dict[str, str]:
    row = {"Build": build.name}
    if scores:
        row["Samples"] = f"{next(iter(scores.values())).samples:,}"
    target = build.target
    row |= stitching_cells(scores) if target.stitch else accuracy_cells(scores, peers, target)
    if ours := scores.get(OUR_NAME):
        row["Falsely complete"] = str(ours.falsely_complete)
        row["Target"] = "met" if meets(ours, target) else "missed"
    return row


def markdown_table(rows: list[dict[str, str]]) -> Iterator[str]:
    columns = max((list(row) for row in rows), key=len)
    yield "| " + " | ".join(columns) + " |"
    yield "|---" + "|--:" * (len(columns) - 1) + "|"
    for row in rows:
        yield "| " + " | ".join(row.get(column, "") for column in columns) + " |"


def report(results: dict[Build, Scores]) -> Iterator[str]:
    peers = sorted({name for scores in results.values() for name in scores} - {OUR_NAME})
    for target, builds in groupby(results, key=lambda build: build.target):
        exact = target.least_exact_percent
        least = f"at least {exact}% exact, " if exact else ""
        yield f"**{target.title}.** Target: {least}at most {target.most_wrong_percent}% wrong."
        yield ""
        yield from markdown_table([build_row(build, results[build], peers) for build in builds])
        yield ""


def with_tables(page: str, tables: str) -> str:
    """The page, with new text between its two marks."""
    before, _, rest = page.partition(TABLES_START)
    _, end, after = rest.partition(TABLES_END)
    if not end:
        raise ValueError(f"the page has no place for tables: {TABLES_START.strip()}")
    return f"{before}{TABLES_START}\n{tables}\n{TABLES_END}{after}"
