"""What goes under a table: the reasons for its cells, and the claims of the bug reports."""

from msgspec import Struct

from bugmatrix.model import Cell
from bugmatrix.report.columns import Column, spans
from bugmatrix.report.grid import KINDS, Grid, Row
from bugmatrix.report.text import line

UNSEEN = "never seen to fail"
UNSEEN_NOTE = f"{UNSEEN}: an ok in that row does not show that the repro can detect its bug"


class Note(Struct, frozen=True):
    word: str
    builds: str
    text: str


def why(cell: Cell) -> str:
    verdict = cell.verdict
    if verdict.kind == "bug":
        return line(verdict.signature or verdict.reason)
    reason, signature = line(verdict.reason), line(verdict.signature)
    if verdict.kind == "flaky" and signature not in reason:
        return f"{reason}: {signature}" if reason else signature
    return reason or signature


def row_notes(row: Row, grid: Grid) -> list[Note]:
    """One note for each different reason in the row, findings first."""
    groups: dict[tuple[int, str, str], list[Column]] = {}
    for column, cell in row.cells.items():
        if cell.verdict.kind != "ok":
            key = KINDS.index(cell.verdict.kind), row.word(column), why(cell)
            groups.setdefault(key, []).append(column)
    ordered = sorted(groups.items(), key=lambda group: group[0][0])
    return [Note(word, spans(found, grid.columns), text) for (_, word, text), found in ordered]


def notes(grid: Grid) -> list[tuple[str, list[Note]]]:
    """Notes under the names of their rows. A skip or break that rows share is said once."""
    rows_of: dict[Note, list[str]] = {}
    own = {row.name: row_notes(row, grid) for row in grid.rows}
    for name, found in own.items():
        for note in found:
            if note.word in ("skip", "broken"):
                rows_of.setdefault(note, []).append(name)

    shared: dict[str, list[Note]] = {}
    for note, names in rows_of.items():
        if len(names) > 1:
            heading = "every row" if len(names) == len(grid.rows) else ", ".join(names)
            shared.setdefault(heading, []).append(note)
    single = [
        (name, [note for note in found if len(rows_of.get(note, ())) < 2])
        for name, found in own.items()
    ]
    return [(heading, found) for heading, found in [*single, *shared.items()] if found]


def claims(grid: Grid) -> list[tuple[str, str, str]]:
    """For each row with claims: its name, what was reported, and how the measurements compare."""
    return [(row.name, reported(row), comparison(row)) for row in grid.rows if row.claims]


def reported(row: Row) -> str:
    versions: dict[str, list[str]] = {}
    for claim in row.claims:
        versions.setdefault(claim.reported, []).append(claim.version)
    return "; ".join(f"{kind} on {', '.join(versions[kind])}" for kind in sorted(versions))


def comparison(row: Row) -> str:
    parts = [
        f"differs: {' and '.join(claim.measured)} on {claim.version}"
        for claim in row.claims
        if claim.disputed
    ]
    if agreed := [c.version for c in row.claims if c.measured and not c.disputed]:
        parts.append(f"agrees on {', '.join(agreed)}")
    unknown = [claim.version for claim in row.claims if not claim.measured]
    if not parts:
        return "not measured"
    return "; ".join([*parts, f"not measured on {', '.join(unknown)}"] if unknown else parts)


def by_word(row: Row, grid: Grid) -> list[tuple[str, str]]:
    """The row without columns: each of its words, findings first, with the builds that have it."""
    groups: dict[str, list[Column]] = {}
    for kind in KINDS:
        for column in row.where(kind):
            groups.setdefault(row.word(column), []).append(column)
    return [(word, spans(found, grid.columns)) for word, found in groups.items()]


def folded(grid: Grid) -> list[list[Column]]:
    """The columns, with neighbours that read the same in every row put together."""
    groups: list[list[Column]] = []
    previous = None
    for column in grid.columns:
        words = [row.word(column) for row in grid.rows]
        if words == previous:
            groups[-1].append(column)
        else:
            groups.append([column])
        previous = words
    return groups
