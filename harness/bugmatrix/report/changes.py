"""What came back, was fixed or turned flaky, between two runs or two builds."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from bugmatrix.errors import InputError, did_you_mean
from bugmatrix.model import EVIDENCE, Cell
from bugmatrix.report.columns import CHANNEL_WORDS, Column, newest, number
from bugmatrix.report.grid import FAILING, Grid, Row
from bugmatrix.report.notes import why

What = Literal["came_back", "regressed", "flaky", "fixed", "steady", "signature", "unknown"]

# What a new build is held against. A bug that reached a nightly is still news in a release.
_BASELINES = {"release": {"release"}, "rc": {"release", "rc"}}


class Change(Struct, frozen=True):
    what: What
    row: Row
    before: Cell | None
    after: Cell | None
    note: str  # the failure, or why the two cannot be compared

    @property
    def regression(self) -> bool:
        was_ok = self.before is not None and self.before.verdict.kind == "ok"
        return was_ok and self.what in ("came_back", "regressed", "flaky")


class Difference(Struct, frozen=True):
    before: str
    after: str
    changes: tuple[Change, ...]
    same: int  # pairs of cells that were compared and agree
    added: int = 0  # cells with nothing to be held against

    @property
    def regressions(self) -> int:
        return sum(change.regression for change in self.changes)


def between_builds(grid: Grid, before: Column, after: Column) -> Difference:
    older = min(before, after, key=lambda column: column.order)
    pairs = [
        _compare(row, row.cells.get(before), row.cells.get(after), _failed_before(row, older))
        for row in grid.every_row
        if before in row.cells or after in row.cells
    ]
    changes = tuple(change for change in pairs if change)
    return Difference(before.name, after.name, changes, len(pairs) - len(changes))


def between_runs(before: Grid, after: Grid, names: tuple[str, str]) -> Difference:
    old = {_key(row): row for row in before.every_row}
    new = {_key(row): row for row in after.every_row}
    pairs: list[Change | None] = []
    added = 0
    for key, row in new.items():
        for column, cell in row.cells.items():
            earlier = _baseline(old[key], column, before.columns) if key in old else None
            if earlier is None:
                added += 1
            elif not _untouched(old[key].cells.get(column), cell):
                failed = _failed_before(old[key], earlier)
                pairs.append(_compare(row, old[key].cells[earlier], cell, failed))
            elif cell.verdict.kind in EVIDENCE:
                pairs.append(None)
    changes = [change for change in pairs if change]
    same = len(pairs) - len(changes)
    return Difference(*names, (*changes, *_lost(before, new, after.columns)), same, added)


def find_column(grid: Grid, name: str, subject: str) -> Column:
    """The column for a label, a version, or `latest`, `rc` or `nightly`: the newest measured."""
    columns = [column for column in grid.columns if column.subject == subject]
    if name in CHANNEL_WORDS:
        found = newest(columns, CHANNEL_WORDS[name])
    else:
        found = [column for column in columns if column.label == name] or [
            column
            for column in columns
            if column.channel in ("release", "nightly")
            and "+" not in name
            and number(column.version) == number(name)
        ]
    if not found:
        hint = did_you_mean(name, [*(column.label for column in columns), *CHANNEL_WORDS])
        hint = f" `bugmatrix run --versions {name}` measures it." if name in CHANNEL_WORDS else hint
        raise InputError(f"{name} is no results folder and no build in the results.{hint}")
    plain = [column for column in found if "+" not in column.label]
    if len(found) > 1 and len(plain) != 1:
        labels = ", ".join(column.label for column in found)
        raise InputError(f"{name} could be any of {labels}. Name one.")
    return (plain or found)[0]


def _key(row: Row) -> tuple[str, str | None, str]:
    return row.repro.name, row.case, row.hardware


def _untouched(before: Cell | None, after: Cell) -> bool:
    return before is not None and before.verdict == after.verdict


def _baseline(row: Row, column: Column, known: Sequence[Column]) -> Column | None:
    """The column of the earlier run's `row` that the later run's `column` is held against."""
    own = column if column in row.cells else None
    if column.channel == "custom" or (own and row.cells[own].verdict.kind in EVIDENCE):
        return own
    here = number(column.version)
    if any(
        (other.subject, other.channel) == (column.subject, column.channel)
        and number(other.version) > here
        for other in known
    ):
        return own  # An old build that was measured late changes nothing for anybody.
    if any(
        (other.channel, other.version) == (column.channel, column.version)
        for other in row.where(*EVIDENCE)
    ):
        return own  # Nor does another variant of a version that was measured.
    channels = _BASELINES.get(column.channel, {"release", "rc", "nightly"})
    earlier = [
        other
        for other in row.where(*EVIDENCE)
        if other.subject == column.subject
        and other.channel in channels
        and (number(other.version) < here or (other.channel, other.version) == ("rc", str(here)))
    ]
    alike = [other for other in earlier if _variant(other) == _variant(column)]
    return (alike or earlier)[-1] if earlier else own


def _variant(column: Column) -> str:
    return column.label.partition("+")[2]


def _failed_before(row: Row, column: Column) -> bool:
    return any(other.order < column.order for other in row.where(*FAILING))


def _lost(
    before: Grid, new: dict[tuple[str, str | None, str], Row], columns: Sequence[Column]
) -> Iterator[Change]:
    """Evidence that the later run lacks for a build that it has, as when it lost its GPU."""
    kept = set(columns)
    for row, column, cell in before.cells():
        later = new.get(_key(row))
        gone = later is None or column not in later.cells
        if gone and column in kept and cell.verdict.kind in EVIDENCE:
            yield Change("unknown", row, cell, None, "not run")


def _compare(row: Row, before: Cell | None, after: Cell | None, failed: bool) -> Change | None:
    def change(what: What, note: str) -> Change:
        return Change(what, row, before, after, note)

    if before is None or after is None:
        return change("unknown", "not run")
    for cell in after, before:
        if cell.verdict.kind not in EVIDENCE:
            return change("unknown", why(cell))
    kinds = before.verdict.kind, after.verdict.kind
    same_way = before.verdict.signature == after.verdict.signature
    if kinds[0] == kinds[1] and (same_way or kinds[0] == "ok"):
        return None
    if before.record.digest != after.record.digest:
        return change("unknown", "the script changed between the two")
    match kinds:
        case "ok", "bug":
            return change("came_back" if failed else "regressed", why(after))
        case "bug", "ok":
            return change("fixed", why(before))
        case "ok" | "bug", "flaky":
            return change("flaky", why(after))
        case "flaky", "ok" | "bug":
            # A flaky bug can pass by luck, so this is not called a fix.
            return change("steady", why(before))
    return change("signature", f"{why(after)} (was: {why(before)})")
