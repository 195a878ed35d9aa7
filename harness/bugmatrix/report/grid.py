"""Results laid out as rows and columns. Every form of the table starts from this."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from string import ascii_uppercase

from msgspec import Struct
from msgspec.structs import replace

from bugmatrix.model import EVIDENCE, SAVED_BY, WRITE, Cell, Kind, Repro, Results, Verdict
from bugmatrix.report.columns import Column, number
from bugmatrix.report.text import line

FAILING: frozenset[Kind] = frozenset({"bug", "flaky"})
KINDS: tuple[Kind, ...] = ("bug", "flaky", "ok", "skip", "error", "broken")


def verdict_word(verdict: Verdict) -> str:
    """Its kind, and for a flaky one how many of its runs failed."""
    if verdict.kind == "flaky" and (runs := sum(verdict.counts.values())):
        failures = verdict.counts.get("bug") or runs - verdict.counts.get("ok", 0)
        return f"flaky {failures}/{runs}"
    return verdict.kind


class Claim(Struct, frozen=True):
    """What a bug's report says of one version, beside what was measured there."""

    version: str
    reported: str
    measured: tuple[Kind, ...]  # evidence only

    @property
    def disputed(self) -> bool:
        return any((kind in FAILING) != (self.reported == "bug") for kind in self.measured)


class Row(Struct, frozen=True, dict=True):
    """One case of one repro on one kind of hardware."""

    repro: Repro
    case: str | None
    hardware: str
    cells: dict[Column, Cell]  # in the order of the columns

    @property
    def qualifier(self) -> str:
        """What tells this row from its repro's others."""
        parts = [self.case, None if self.hardware == "cpu" else self.hardware]
        return line(", ".join(part for part in parts if part))

    @property
    def name(self) -> str:
        name = line(self.repro.name)
        return f"{name} ({self.qualifier})" if self.qualifier else name

    @property
    def title(self) -> str:
        return line(self.repro.header.title or self.repro.name)

    def where(self, *kinds: Kind) -> list[Column]:
        return [column for column, cell in self.cells.items() if cell.verdict.kind in kinds]

    @property
    def seen_to_fail(self) -> bool:
        return bool(self.where(*FAILING))

    @property
    def has_evidence(self) -> bool:
        return bool(self.where(*EVIDENCE))

    @cached_property
    def letters(self) -> dict[str | None, str]:
        """A letter for each way in which the row fails, if there are several."""
        ways = dict.fromkeys(
            cell.verdict.signature for cell in self.cells.values() if cell.verdict.kind == "bug"
        )
        if len(ways) < 2:
            return {}
        return {
            way: ascii_uppercase[index] if index < len(ascii_uppercase) else str(index + 1)
            for index, way in enumerate(ways)
        }

    def word(self, column: Column) -> str:
        """The cell in a word: "ok", "bug B", "flaky 2/5". Empty where there is no cell."""
        cell = self.cells.get(column)
        if cell is None:
            return ""
        verdict = cell.verdict
        if verdict.kind == "bug" and self.letters:
            return f"bug {self.letters[verdict.signature]}"
        return verdict_word(verdict)

    @cached_property
    def claims(self) -> list[Claim]:
        claims = []
        for version in sorted(self.repro.header.reported, key=number):
            measured = dict.fromkeys(
                cell.verdict.kind
                for column, cell in self.cells.items()
                if column.channel in ("release", "nightly")
                and cell.verdict.kind in EVIDENCE
                and number(column.version) == number(version)
            )
            reported = line(self.repro.header.reported[version])
            claims.append(Claim(line(version), reported, tuple(measured)))
        return claims


class Crossing(Struct, frozen=True):
    """A repro with two steps on one kind of hardware: saved by each build, loaded by each."""

    writing: Row
    reading: dict[str, Row]  # by the writer's label, oldest first
    columns: tuple[Column, ...]

    @property
    def name(self) -> str:
        return replace(self.writing, case=None).name


class Grid(Struct, frozen=True):
    columns: tuple[Column, ...]
    rows: tuple[Row, ...]
    # Apart from `rows`: that an old build cannot read a new file is no bug of either.
    crossings: tuple[Crossing, ...] = ()

    @property
    def every_row(self) -> list[Row]:
        steps = (row for each in self.crossings for row in (each.writing, *each.reading.values()))
        return [*self.rows, *steps]

    def cells(self) -> Iterator[tuple[Row, Column, Cell]]:
        for row in self.every_row:
            for column, cell in row.cells.items():
                yield row, column, cell

    def tally(self) -> str:
        """Such as "3 bug, 40 ok, 2 skip"."""
        counts = Counter(cell.verdict.kind for row in self.rows for cell in row.cells.values())
        return ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if counts[kind])


def lay_out(results: Results) -> Grid:
    columns: dict[tuple[str, str], Column] = {}
    found: dict[tuple[str, str, str], dict[Column, Cell]] = {}
    for cell in results.cells:
        record = cell.record
        key = record.build.subject, record.build.label
        if key not in columns:
            columns[key] = Column.of(record.build)
        found.setdefault((record.repro, record.case or "", record.hardware), {})[columns[key]] = (
            cell
        )

    ordered = tuple(sorted(columns.values(), key=lambda column: column.order))
    places = {column: place for place, column in enumerate(ordered)}
    rows = [
        Row(
            results.repros.get(name) or Repro(name, "", ""),
            case or None,
            hardware,
            dict(sorted(cells.items(), key=lambda item: places[item[0]])),
        )
        for (name, case, hardware), cells in found.items()
    ]
    ran = {name for name, _, _ in found}
    rows += [
        Row(repro, None, "cpu", {}) for name, repro in results.repros.items() if name not in ran
    ]
    rows.sort(key=_row_order)
    steps = [row for row in rows if row.repro.header.writes]
    plain = tuple(row for row in rows if not row.repro.header.writes)
    return Grid(ordered, plain, tuple(_crossings(steps, ordered)))


def _crossings(rows: list[Row], columns: tuple[Column, ...]) -> Iterator[Crossing]:
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row.repro.name, row.hardware), []).append(row)
    for group in groups.values():
        cases = {row.case: row for row in group}
        writing = cases.pop(WRITE, None) or replace(group[0], case=WRITE, cells={})
        by_writer = {case.removeprefix(SAVED_BY): row for case, row in cases.items() if case}
        known = {c.label: by_writer[c.label] for c in columns if c.label in by_writer}
        used = tuple(c for c in columns if any(c in row.cells for row in group))
        yield Crossing(writing, known | by_writer, used)


def _row_order(row: Row) -> tuple[str, int, str, bool, str]:
    case = row.case or ""
    return row.repro.name, len(case), case, row.hardware != "cpu", row.hardware
