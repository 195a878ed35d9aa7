"""The file that gives another project's test suite `@pytest.mark.torch_bug`."""

import pprint
import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from bugmatrix.errors import InputError
from bugmatrix.model import Cell
from bugmatrix.report.grid import FAILING, Row
from bugmatrix.system.files import write_atomic

_STAMP = "Written by `bugmatrix advise --pytest`. Run that again to update it."


def write_marker(rows: Sequence[Row], subject: str, path: Path) -> None:
    if path.suffix != ".py":
        raise InputError(f"--pytest {path}: the file must end in .py. Name repros before --pytest.")
    if path.is_dir() or (path.exists() and _STAMP not in path.read_text(errors="replace")):
        raise InputError(f"{path} exists and --pytest did not write it. Name another file.")
    write_atomic(path, marker_source(rows, subject, path.stem))


def marker_source(rows: Sequence[Row], subject: str, module: str) -> str:
    by_name: dict[str, list[Row]] = {}
    for row in rows:
        by_name.setdefault(row.repro.name, []).append(row)
    templates = Environment(
        loader=PackageLoader("bugmatrix.report"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["literal"] = _literal
    return templates.get_template("marker.py.jinja").render(
        bugs={name: _bug(found, subject) for name, found in by_name.items()},
        subject=_identifier(subject),
        package=_identifier(subject),
        module=_identifier(module),
        stamp=_STAMP,
    )


def _bug(rows: list[Row], subject: str) -> dict[str, object]:
    # A candidate calls itself by the final version's number, so a test cannot tell them apart.
    cells = [
        (row.repro.cases.get(row.case, 1) if row.hardware != "cpu" else 0, cell)
        for row in rows
        for column, cell in row.cells.items()
        if column.subject == subject and column.channel in ("release", "nightly")
    ]
    failing = [(gpus, cell) for gpus, cell in cells if cell.verdict.kind in FAILING]
    affected: dict[str, int] = {}
    for gpus, cell in failing:
        version = cell.record.build.version
        affected[version] = min(gpus, affected.get(version, gpus))
    fine = {
        _identity(cell)
        for _, cell in cells
        if cell.verdict.kind == "ok" and cell.record.build.version in affected
    }
    runs = [run for _, cell in failing for run in cell.record.observations]
    return {
        "title": rows[0].title,
        "affected": affected,
        "spared": sorted(fine - {_identity(cell) for _, cell in failing}),
        "run": not any(run.signal or run.stopped for run in runs),
    }


def _identity(cell: Cell) -> tuple[str, str]:
    return cell.record.setup.version or cell.record.build.label, cell.record.hardware


def _literal(value: object) -> str:
    if isinstance(value, dict):
        pairs = [f"{key!r}: {number!r}" for key, number in value.items()]
        lines = [", ".join(pairs[start : start + 6]) for start in range(0, len(pairs), 6)]
        text = "{" + ",\n ".join(lines) + "}"
    else:
        text = pprint.pformat(value, width=78, compact=True)
    return text.replace("\n", "\n" + " " * 20)


def _identifier(name: str) -> str:
    return re.sub(r"\W", "_", name)
