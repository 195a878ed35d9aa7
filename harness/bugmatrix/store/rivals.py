"""Which records stay when several claim one slot of the table, and the cell that they make.

A run replaces what it found there. Records that never saw each other, as those of two hosts, both
stay if their evidence differs. `surviving` gives the same for any order and grouping of its input.
"""

from collections.abc import Iterable, Sequence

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
    overturned = (r.time if k != kind else r.outdates for r, k in zip(old, kinds, strict=True))
    return replace(new, outdates=max(filter(None, overturned), default=None))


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
    cutoff = max(record.outdates or "" for record in rivals)
    current = (r for r in rivals if r.time > cutoff or r.outdates == cutoff)
    ordered = sorted((replace(r, outdates=cutoff or None) for r in current), key=_age)
    newest = {judge(repro, record).kind: record for record in ordered}
    evidence = [record for kind, record in newest.items() if kind in EVIDENCE]
    return sorted(evidence, key=_age) or [newest[max(newest, key=_TELLING.index)]]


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
