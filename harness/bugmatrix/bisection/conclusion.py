"""Draws the answer from the cells. It claims nothing of a build beyond the evidence around it."""

import statistics
from collections.abc import Iterator
from itertools import pairwise

from bugmatrix.bisection import metric
from bugmatrix.bisection.answer import Affected, Answer, Boundary, Entry, Output, Status
from bugmatrix.bisection.caveats import caveats
from bugmatrix.bisection.line import boundaries, evidence, stretches
from bugmatrix.bisection.metric import Measure
from bugmatrix.bisection.outputs import first_difference
from bugmatrix.bisection.question import Question
from bugmatrix.bisection.reading import Cells, Reading, outputs_of, passes, read
from bugmatrix.model import Build, Repro


def conclude(repro: Repro, question: Question, cells: Cells, *, complete: bool = True) -> Answer:
    reading = read(question, cells)
    outputs = _outputs(cells, reading)
    entries = _entries(question, cells, reading, outputs)
    affected = tuple(_affected(question, cells, reading))
    edges = tuple(_boundaries(cells, reading, entries))
    return Answer(
        repro,
        _status(question, reading, edges, complete),
        entries,
        affected,
        edges,
        tuple(outputs.values()),
        reading.rate,
        tuple(caveats(question, cells, reading, complete=complete)),
        complete,
    )


def _status(
    question: Question, reading: Reading, edges: tuple[Boundary, ...], complete: bool
) -> Status:
    changed = any(edge.kind == "changed" for edge in edges)
    # The reported build passes, so its output is the matter, not a failure on some other one.
    reported_passes = any(
        reading.marks.get(index) and index not in reading.failing for index in question.hints.bad
    )
    if reading.failing and not (changed and reported_passes):
        return "found"
    if changed:
        return "changed"
    settled = complete and evidence(reading.marks) and not boundaries(reading.marks)
    return "not_reproduced" if settled else "inconclusive"


def _outputs(cells: Cells, reading: Reading) -> dict[str | None, Output]:
    members: dict[str | None, list[int]] = {}
    for index in evidence(reading.marks):
        if index not in reading.failing:
            members.setdefault(reading.marks[index], []).append(index)
    if len(members) < 2 and not reading.measures:
        return {}
    outputs = {}
    for number, (mark, indexes) in enumerate(members.items(), 1):
        if reading.measures:
            each = [reading.measures[index] for index in indexes]
            level = Measure(
                statistics.median(one.value for one in each),
                statistics.median(one.error for one in each),
                sum(one.runs for one in each),
            )
            outputs[mark] = Output(f"level {number}", f"{level.value:.4g}", level)
        else:
            own, *_ = runs = outputs_of(cells[indexes[0]])
            other = outputs_of(cells[list(members.values())[number - 2 if number > 1 else 1][0]])
            outputs[mark] = Output(f"output {number}", own, None, first_difference(runs, other[0]))
    return outputs


def _entries(
    question: Question, cells: Cells, reading: Reading, outputs: dict[str | None, Output]
) -> tuple[Entry, ...]:
    marks = reading.marks

    def state(index: int) -> str:
        kind = cells[index].verdict.kind
        if marks[index] in outputs:
            return outputs[marks[index]].name
        return "no match" if marks[index] is None and kind in ("ok", "bug") else kind

    inferred: dict[int, str] = {}
    for low, high in pairwise(evidence(marks)):
        if marks[low] == marks[high]:
            between = "ok" if state(low) == "flaky" and low not in reading.failing else state(low)
            inferred |= dict.fromkeys(range(low + 1, high), between)
    return tuple(
        Entry(build, "tested", state(index), cells[index])
        if index in cells
        else Entry(build, "inferred" if index in inferred else "untested", inferred.get(index))
        for index, build in enumerate(question.builds)
    )


def _affected(question: Question, cells: Cells, reading: Reading) -> Iterator[Affected]:
    def passing(index: int | None) -> Build | None:
        return None if index is None or index in reading.failing else question.builds[index]

    groups = stretches(reading.marks)
    for place, group in enumerate(groups):
        if group[0] in reading.failing:
            before = groups[place - 1][-1] if place else None
            after = groups[place + 1][0] if place + 1 < len(groups) else None
            shown = next((index for index in question.hints.bad if index in group), group[0])
            yield Affected(
                question.builds[group[0]],
                question.builds[group[-1]],
                passing(before),
                passing(after),
                cells[shown].verdict.signature,
            )


def _boundaries(cells: Cells, reading: Reading, entries: tuple[Entry, ...]) -> Iterator[Boundary]:
    failing, measures = reading.failing, reading.measures
    for low, high in boundaries(reading.marks):
        if low in failing and high in failing:
            continue  # one failure gives way to another
        if measures and not metric.sure(measures[low], measures[high]):
            continue
        confidence = None
        if reading.rate and (low in failing or high in failing):
            confidence = 1 - reading.rate.miss(passes(cells[low if high in failing else high]))
        yield Boundary(
            cells[low],
            cells[high],
            "came" if high in failing else "went" if low in failing else "changed",
            entries[low + 1 : high],
            all(len(cells[index].record.observations) > 1 for index in (low, high)),
            confidence,
        )
