"""The known bugs of one installed build, with what its user can do about each."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from packaging.version import Version

from bugmatrix.model import EVIDENCE, Build, Cell, Results
from bugmatrix.model.explanation import Explanation
from bugmatrix.report import history
from bugmatrix.report.columns import number
from bugmatrix.report.grid import FAILING, Row, lay_out
from bugmatrix.report.text import issue_url, line, prose
from bugmatrix.store.explanations import patch_paths
from bugmatrix.system.text import plural

_OFFICIAL = re.compile(r"cpu|cu\d+")


class Bug(Struct, frozen=True):
    row: Row
    signature: str | None
    down: Version | None  # the nearest releases that were measured ok
    up: Version | None
    patch: tuple[Path, Path] | None  # the diff and the fix module


class Checkup(Struct, frozen=True):
    build: Build
    basis: str  # "run": on this very build. "release": on record for its version. Else "none".
    bugs: tuple[Bug, ...] = ()
    clean: int = 0
    unknown: tuple[Row, ...] = ()
    nearest: tuple[Version | None, Version | None] = (None, None)
    escapes: int = 0  # how many of the bugs those two are free of


def examine(
    build: Build,
    known: Results,
    own: Sequence[Cell] | None,
    explanations: Mapping[str, Sequence[Explanation]],
    folder: Path,
) -> Checkup:
    """`own` are cells that ran on the build itself."""
    here = number(build.version)
    official = _OFFICIAL.fullmatch(build.local or "cpu") is not None
    released = [
        cell
        for cell in known.cells
        if (cell.record.build.subject, cell.record.build.channel) == ("torch", "release")
        and number(cell.record.build.version) == here
    ]
    cells = own if own is not None else released if official else []
    if not cells:
        return Checkup(build, "none")
    by_name: dict[str, list[Cell]] = {}
    for cell in cells:
        by_name.setdefault(cell.record.repro, []).append(cell)
    rows: dict[str, list[Row]] = {}
    for row in lay_out(known).rows:
        rows.setdefault(row.repro.name, []).append(row)
    bugs, unknown, safe = [], [], []
    for name, group in rows.items():
        verdicts = [cell.verdict for cell in by_name.get(name, ())]
        if failing := [verdict for verdict in verdicts if verdict.kind in FAILING]:
            histories = [history.by_release(row, "torch") for row in group if row.has_evidence]
            safe.append(history.safe(histories) - {here})
            patches = (
                patch_paths(folder, each)
                for each in explanations.get(name, ())
                if each.patch and official and number(each.bug.version) == here
            )
            near = history.nearest(here, safe[-1])
            bugs.append(Bug(group[0], failing[0].signature, *near, next(patches, None)))
        elif not any(verdict.kind in EVIDENCE for verdict in verdicts):
            unknown.append(group[0])
    escapes, down, up = history.best_moves(here, safe)
    clean = len(rows) - len(bugs) - len(unknown)
    basis = "release" if own is None else "run"
    return Checkup(build, basis, tuple(bugs), clean, tuple(unknown), (down, up), escapes)


def fields(found: Checkup) -> dict[str, Any]:
    def text(value: object) -> str | None:
        return None if value is None else str(value)

    return {
        "version": found.build.version,
        "local": found.build.local,
        "interpreter": found.build.interpreter,
        "basis": found.basis,
        "bugs": [
            {
                "repro": bug.row.repro.name,
                "title": bug.row.title,
                "issue": bug.row.repro.header.issue,
                "signature": bug.signature,
                "workaround": bug.row.repro.header.workaround,
                "ok_before": text(bug.down),
                "ok_after": text(bug.up),
                "patch": text(bug.patch and bug.patch[0]),
                "fix_module": text(bug.patch and bug.patch[1]),
            }
            for bug in found.bugs
        ],
        "unknown": [row.repro.name for row in found.unknown],
        "nearest": {
            "down": text(found.nearest[0]),
            "up": text(found.nearest[1]),
            "avoids": found.escapes,
        },
    }


def as_text(found: Checkup, width: int | None, *, markdown: bool) -> str:
    def shaped(text: str, first: str = "", rest: str = "") -> str:
        if markdown:
            return f"{first and first[2:] + '- '}{prose(text)}"
        wrapper = textwrap.TextWrapper(width or 10**6, first, rest, break_long_words=False)
        wrapper.break_on_hyphens = False
        return wrapper.fill(line(text))

    build = found.build
    name = f"torch {build.version}" + (f"+{build.local}" if build.local else "")
    if found.basis == "none":
        return shaped(
            f"{name} in {build.interpreter} is no build that the catalogue was measured on. "
            "`bugmatrix check --run` runs the catalogue on it."
        )
    parts = [shaped(f"{name} in {build.interpreter} has {plural(len(found.bugs), 'known bug')}.")]
    for bug in found.bugs:
        details = (shaped(text, "    ", "      ") for text in _details(bug))
        parts.append("\n".join([shaped(bug.row.title, "  ", "  "), *details]))
    return "\n\n".join([*parts, shaped(" ".join(_summary(found)))])


def _details(bug: Bug) -> list[str]:
    header = bug.row.repro.header
    near = " or ".join(str(version) for version in (bug.up, bug.down) if version)
    lines = [
        ", ".join(filter(None, (bug.row.repro.name, issue_url(header.issue)))),
        f"Nearest without it: {near}" if near else "No release was measured without it.",
        header.workaround and f"Workaround: {header.workaround}",
        bug.patch and f"Patch: {bug.patch[0]}, or import {bug.patch[1]}",
    ]
    return [text for text in lines if text]


def _summary(found: Checkup) -> list[str]:
    near = " or ".join(str(version) for version in reversed(found.nearest) if version)
    best = f"The nearest release without all of them is {near}."
    if found.escapes < len(found.bugs):
        best = f"No release is free of them all. The nearest that avoids {found.escapes} is {near}."
    sentences = [best] * bool(near)
    sentences.append(f"{plural(found.clean, 'other repro')} passed.")
    if found.unknown:
        sentences.append(f"{len(found.unknown)} gave no evidence, as for want of a GPU or an API.")
    if found.basis == "release":
        sentences.append(
            f"This comes from the records of release {found.build.version}. "
            "--run measures your own build."
        )
    return sentences
