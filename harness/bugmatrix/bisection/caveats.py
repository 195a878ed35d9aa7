"""What a reader must know besides the ranges: wrong hints, blind spots, and what noise hid."""

from collections.abc import Iterator

from bugmatrix.bisection import metric
from bugmatrix.bisection.line import boundaries, evidence
from bugmatrix.bisection.question import Question
from bugmatrix.bisection.reading import Cells, Reading, hits, passes, tolerance_of
from bugmatrix.model import Cell
from bugmatrix.system.text import plural


def caveats(question: Question, cells: Cells, reading: Reading, *, complete: bool) -> Iterator[str]:
    yield from _hints(question, cells, reading)
    yield from _ends(question, cells, reading)
    yield from _metric(question, reading)
    if complete:
        yield from _dropped_nightlies(question, reading)
    tested = evidence(reading.marks)
    if cells and not tested:
        newest = cells[max(cells)]
        yield f"No build gave evidence. {newest.record.build.label}: {why_blind(newest)}"
    elif complete and tested and not reading.failing and not boundaries(reading.marks):
        runs = sum(passes(cells[index]) for index in tested)
        where = f"in {plural(runs, 'run')} on {plural(len(tested), 'build')}"
        if reading.measures:
            yield f"The metric stayed within {tolerance_of(question):.0%} or its noise {where}."
        else:
            same = " and printed the same" if reading.by_output else ""
            yield f"The script passed{same} {where}. That does not show that they are unaffected."


def why_blind(cell: Cell) -> str:
    verdict = cell.verdict
    if verdict.kind in ("ok", "bug"):
        return "nothing that it printed matches --metric"
    return f"{verdict.kind}, {verdict.reason}"


def _hints(question: Question, cells: Cells, reading: Reading) -> Iterator[str]:
    passing = set(evidence(reading.marks)) - reading.failing
    differs = len({reading.marks[index] for index in passing}) > 1
    for claim, indexes in (("bad", question.hints.bad), ("good", question.hints.good)):
        for index in filter(cells.__contains__, indexes):
            cell, said = cells[index], f"{question.builds[index].label} was said to be {claim}"
            if reading.marks[index] is None:
                yield f"{said}, but gives no evidence here: {why_blind(cell)}"
            elif claim == "good" and index in reading.failing:
                yield f"{said}, but has the bug here."
            elif claim == "bad" and not (hits(cell) or reading.measures or differs):
                yield f"{said}, but passed {plural(passes(cell), 'run')} here."


def _ends(question: Question, cells: Cells, reading: Reading) -> Iterator[str]:
    """A range that ends at builds which give no evidence may go on behind them."""
    tested = evidence(reading.marks)
    ends = [(tested[0], -1, "older"), (tested[-1], 1, "in builds newer")] if tested else []
    for index, step, side in ends:
        if index in reading.failing and index + step in cells:
            yield (
                f"The bug may be {side} than {question.builds[index].label}: "
                f"{question.builds[index + step].label} gives no evidence "
                f"({why_blind(cells[index + step]).rstrip('.')})."
            )


def _metric(question: Question, reading: Reading) -> Iterator[str]:
    for low, high in boundaries(reading.marks) if reading.measures else ():
        one, other = reading.measures[low], reading.measures[high]
        between = f"{question.builds[low].label} and {question.builds[high].label}"
        if not metric.sure(one, other):
            yield f"The metric changes somewhere near {between}, but noise hides where."
        elif not metric.large(one, other, tolerance_of(question)):
            yield f"The metric drifts over several builds; one step is between {between}."


def _dropped_nightlies(question: Question, reading: Reading) -> Iterator[str]:
    builds = question.builds
    nightlies = [build for build in builds if build.channel == "nightly"]
    for low, high in boundaries(reading.marks) if len(nightlies) > 1 else ():
        before, after = builds[low], builds[high]
        between = f"{before.label} and {after.label}"
        if before.channel == "nightly":
            if after.channel != "nightly":
                yield f"No nightly lies between {between}; look on that release's branch."
        elif before.version.split(".")[:2] == after.version.split(".")[:2]:
            yield f"No nightly lies between {between}: a patch release has its own branch."
        else:
            yield (
                f"The index no longer keeps the nightlies between {between}. "
                f"Its oldest is {nightlies[0].label}."
            )
