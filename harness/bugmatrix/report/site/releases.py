"""The answer to "I am on 2.1.2": that build's bugs, and the nearest release without them."""

from msgspec import Struct
from packaging.version import Version

from bugmatrix.model import EVIDENCE
from bugmatrix.report import history
from bugmatrix.report.columns import Column, number
from bugmatrix.report.grid import FAILING, Grid, Row


class Move(Struct, frozen=True):
    """What going to another release would do."""

    column: Column
    escapes: int  # of this build's bugs, those measured ok there
    brings: int  # bugs there that this build was not seen to have


class Affliction(Struct, frozen=True):
    row: Row
    down: Version | None
    up: Version | None


class Outlook(Struct, frozen=True):
    column: Column
    bugs: tuple[Affliction, ...]
    count: int  # of repros: one may have several rows in `bugs`
    unknown: tuple[Row, ...]  # rows with no evidence on this build
    down: Move | None
    up: Move | None
    best: Move | None  # where no release escapes them all, the nearest that escapes the most


_Histories = list[tuple[Row, dict[Version, bool]]]


def outlooks(grid: Grid) -> list[Outlook]:
    histories = {
        subject: [(row, history.by_release(row, subject)) for row in grid.rows]
        for subject in {column.subject for column in grid.columns}
    }
    releases = {
        (column.subject, number(column.version)): column
        for column in reversed(grid.columns)
        if column.channel == "release"
    }
    return [_outlook(column, histories[column.subject], releases) for column in grid.columns]


def _outlook(
    column: Column, histories: _Histories, releases: dict[tuple[str, Version], Column]
) -> Outlook:
    here = number(column.version)
    failing: _Histories = []
    unknown = []
    for row, found in histories:
        kind = row.cells[column].verdict.kind if column in row.cells else None
        if kind in FAILING:
            failing.append((row, found))
        elif kind not in EVIDENCE:
            unknown.append(row)

    names = {row.repro.name for row, _ in failing}
    bugs = []
    fine: dict[str, set[Version]] = {}
    for row, found in failing:
        safe = history.safe([found])
        fine[row.repro.name] = fine.get(row.repro.name, safe) & safe
        bugs.append(Affliction(row, *history.nearest(here, safe)))

    most, down, up = history.best_moves(here, fine.values())

    def move(version: Version | None) -> Move | None:
        if version is None:
            return None
        there = {row.repro.name for row, found in histories if found.get(version)}
        return Move(releases[column.subject, version], most, len(there - names))

    whole = most == len(names)
    return Outlook(
        column,
        tuple(bugs),
        len(names),
        tuple(unknown),
        down=move(down) if whole else None,
        up=move(up) if whole else None,
        best=None if whole else move(up or down),
    )
