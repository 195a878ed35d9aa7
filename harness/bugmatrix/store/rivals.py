"""Which records stay when several claim one slot of the table, and the cell that they make.

A run replaces what it found there. Records that never saw each other, as those of two hosts, both
stay if their evidence differs. `surviving` gives the same for any order and grouping of its input.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from bugmatrix.model import EVIDENCE, Cell, Record, Repro, Verdict
from bugmatrix.verdicts import judge

DISAGREE = "hosts disagree: "
_TELLING = ("broken", "skip", "error")  # the least first


def succeeding(repro: Repro, old: Sequence[Record], new: Record) -> Record | None:
    """`new` as it is to be stored in place of `old`, or None if evidence must stay instead."""
    kind = judge(repro, new).kind
    kinds = [judge(repro, record).kind for record in old]
    if kind in ("skip", "broken") and EVIDENCE.intersection(kinds):
        return None
    overturned = [{k: r.time} for r, k in zip(old, kinds, strict=True) if k in EVIDENCE - {kind}]
    return replace(new, outdates=_latest([*overturned, *(record.outdates for record in old)]))


def surviving(repro: Repro, records: Iterable[Record]) -> list[Record]:
    return [record for rivals in _by_slot(records) for record in _survivors(repro, rivals)]


def cells_of(repro: Repro, records: Iterable[Record]) -> list[Cell]:
    return [_cell(repro, rivals) for rivals in _by_slot(records)]


def _by_slot(records: Iterable[Record]) -> Iterable[list[Record]]:
    slots: dict[tuple[str, ...], list[Record]] = {}
    for record in records:
        slots.setdefault(record.slot, []).append(record)
    return slots.values()


def _survivors(repro: Repro, rivals: list[Record]) -> list[Record]:
    if all(record == rivals[0] for record in rivals):
        return rivals[:1]
    cutoffs = _latest([record.outdates for record in rivals])
    ordered = sorted((replace(record, outdates=cutoffs) for record in rivals), key=_age)
    newest = {judge(repro, record).kind: record for record in ordered}
    current = {kind: r for kind, r in newest.items() if r.time > cutoffs.get(kind, "")}
    evidence = [record for kind, record in current.items() if kind in EVIDENCE]
    if evidence or not current:  # all are overturned only where verdicts turned within a second
        return sorted(evidence, key=_age) or ordered[-1:]
    return [current[max(current, key=_TELLING.index)]]


def _latest(times: Iterable[Mapping[Any, str]]) -> dict[str, str]:
    return dict(sorted(pair for each in times for pair in each.items()))


def _age(record: Record) -> tuple[str, bytes]:
    return record.time, msgspec.json.encode(record)


def _cell(repro: Repro, rivals: list[Record]) -> Cell:
    cells = [Cell(record, judge(repro, record)) for record in rivals]
    if len({cell.verdict.kind for cell in cells}) == 1:
        return cells[-1]
    counts: dict[str, int] = {}
    for cell in cells:
        for kind, count in cell.verdict.counts.items():
            counts[kind] = counts.get(kind, 0) + count
    shown = next((cell for cell in cells if cell.verdict.kind != "ok"), cells[0])
    sides = "; ".join(f"{cell.verdict.kind} on {_host(cell.record)}" for cell in cells)
    return Cell(shown.record, Verdict("flaky", DISAGREE + sides, shown.verdict.signature, counts))


def _host(record: Record) -> str:
    setup = record.setup
    driver = f", driver {setup.driver}" if setup.driver else ""
    return f"{setup.cpu} ({setup.cores} cores, {setup.runtime}{driver}, {record.time[:10]})"
