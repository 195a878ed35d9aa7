"""A row read along the versions: where its bug began and ended, and where one is safe from it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal

from msgspec import Struct
from packaging.version import Version

from bugmatrix.model import EVIDENCE
from bugmatrix.report.columns import Column, number
from bugmatrix.report.grid import FAILING, Row

State = Literal["open", "fixed", "unseen", "unmeasured"]


class Stretch(Struct, frozen=True):
    """Builds that have the bug, with no build measured ok between them."""

    columns: tuple[Column, ...]
    ok_before: Column | None
    ok_after: Column | None


class Status(Struct, frozen=True):
    state: State
    text: str
    came_back: bool = False


def stretches(row: Row) -> list[Stretch]:
    # One's own builds have no place in time. A version has the bug if any of its variants has.
    measured = [column for column in row.where(*EVIDENCE) if column.channel != "custom"]
    failing = set(row.where(*FAILING))
    faulty = {_moment(column) for column in failing}
    parts = [
        (has_bug, list(part))
        for has_bug, part in groupby(measured, lambda column: _moment(column) in faulty)
    ]
    return [
        Stretch(
            tuple(column for column in part if column in failing),
            parts[index - 1][1][-1] if index else None,
            parts[index + 1][1][0] if index + 1 < len(parts) else None,
        )
        for index, (has_bug, part) in enumerate(parts)
        if has_bug
    ]


def _moment(column: Column) -> tuple[str, Version, str]:
    return column.subject, number(column.version), column.channel


def status(row: Row) -> Status:
    found = stretches(row)
    if found:
        last, came_back = found[-1], len(found) > 1
        if last.ok_after:
            return Status("fixed", f"fixed by {last.ok_after.name}", came_back)
        return Status("open", f"no fix up to {last.columns[-1].name}", came_back)
    if row.seen_to_fail:
        return Status("open", f"fails on {row.where(*FAILING)[0].name}")
    if row.has_evidence:
        return Status("unseen", "never seen to fail")
    return Status("unmeasured", "not measured")


def inferred(row: Row, columns: Sequence[Column]) -> dict[Column, str]:
    """Untested releases between two that agree. Bugs come and go, so this is only a guess."""
    guesses: dict[Column, str] = {}
    waiting: list[Column] = []
    previous = None
    for column in columns:
        if column.channel != "release":
            continue
        if column not in row.cells:
            waiting.append(column)
            continue
        verdict = row.cells[column].verdict
        current = column.subject, verdict.kind, verdict.signature
        if current == previous and verdict.kind in ("ok", "bug"):
            guesses.update(dict.fromkeys(waiting, verdict.kind))
        previous, waiting = current, []
    return guesses


def by_release(row: Row, subject: str) -> dict[Version, bool]:
    """Whether each release with evidence has the bug, in any of its variants."""
    found: dict[Version, bool] = {}
    for column, cell in row.cells.items():
        kind = cell.verdict.kind
        if (column.subject, column.channel) == (subject, "release") and kind in EVIDENCE:
            version = number(column.version)
            found[version] = found.get(version, False) or kind in FAILING
    return found


def safe(histories: Iterable[dict[Version, bool]]) -> set[Version]:
    """The releases that were measured ok in every one of `histories`."""
    fine = [{version for version, has_bug in found.items() if not has_bug} for found in histories]
    return set.intersection(*fine) if fine else set()


def nearest(start: Version, releases: set[Version]) -> tuple[Version | None, Version | None]:
    """The closest of `releases` below `start`, and the closest above."""
    return (
        max((version for version in releases if version < start), default=None),
        min((version for version in releases if version > start), default=None),
    )


def best_moves(
    start: Version, free_of: Iterable[set[Version]]
) -> tuple[int, Version | None, Version | None]:
    """Given each bug's safe releases: the most bugs that one escapes, and the nearest that do."""
    escapes = Counter(version for versions in free_of for version in versions)
    most = max(escapes.values(), default=0)
    return most, *nearest(start, {version for version, count in escapes.items() if count == most})
