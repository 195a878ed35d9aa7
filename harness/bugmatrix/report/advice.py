"""Advice as text for a requirements file, a pyproject.toml or a conda environment, and as JSON."""

import textwrap
from collections.abc import Iterator
from typing import Any

from msgspec import structs
from packaging.version import Version

from bugmatrix.report.columns import Column, spans
from bugmatrix.report.pins import Advice
from bugmatrix.report.text import line

STYLES = ("requirements", "pyproject", "conda")
_CONDA_NAMES = {"torch": "pytorch"}


def pin(advice: Advice, style: str) -> str | None:
    if not advice.specifier:
        return None
    if style == "conda":
        return f"- {_CONDA_NAMES.get(advice.subject, advice.subject)}{advice.specifier}"
    requirement = advice.subject + advice.specifier
    return f'"{requirement}",' if style == "pyproject" else requirement


def as_text(advice: Advice, style: str, start: Version | None = None) -> str:
    """All but the pin is a comment, so the whole can be appended to the file."""
    comments = [
        part
        for note in notes(advice, style, start)
        for part in textwrap.wrap(note, 88, initial_indent="# ", subsequent_indent="#   ")
    ]
    found = pin(advice, style)
    return "\n".join([*comments, found] if found else comments)


def fields(advice: Advice, style: str, start: Version | None = None) -> dict[str, Any]:
    values = structs.asdict(advice)
    if start:
        down, up = advice.nearest(start)
        values["from"] = {
            "version": str(start),
            "standing": _standing(advice, start),
            "down": down and str(down),
            "up": up and str(up),
        }
    return values | {"line": pin(advice, style), "notes": list(notes(advice, style, start))}


def notes(advice: Advice, style: str, start: Version | None) -> Iterator[str]:
    if advice.never_seen:
        yield f"No pin for {_names(advice.never_seen)}: never seen to fail on a release."
    if not advice.specifier:
        return
    yield f"Avoids {_names(advice.avoids)}."
    yield f"Affected: {_spans(advice.affected, advice)}."
    if advice.capped:
        yield "The newest release is affected, so the pin also keeps out later ones."
    if advice.safe:
        yield f"Measured ok: {_spans(advice.safe, advice)}."
    elif len(advice.avoids) == 1:
        yield "No release was measured ok."
    else:
        yield "No release was measured ok for all of them. Name only the bugs that matter to you."
    if advice.complete and not (advice.safe or advice.unknown):
        yield "Every release is affected, so nothing satisfies this pin."
    if advice.unknown:
        yield f"Nothing is known of {_spans(advice.unknown, advice)}."
    if not advice.complete:
        yield "The index was not read. Nothing is known of any release that is not named here."
    yield _platforms(advice, style)
    if start:
        yield from _way_out(advice, start)


def _platforms(advice: Advice, style: str) -> str:
    gpus = [name for name in advice.hardware if name != "cpu"]
    measured = ", ".join("CPU" if name == "cpu" else line(name) for name in advice.hardware)
    unknown = ["macOS", "Windows", "ROCm", "other GPUs" if gpus else "any GPU"]
    if style == "conda":
        unknown.insert(0, "conda's builds")
    listed = f"{', '.join(unknown[:-1])} or {unknown[-1]}"
    return f"Measured with wheels on Linux ({measured}). Nothing is known of {listed}."


def _standing(advice: Advice, start: Version) -> str:
    for standing, versions in ("affected", advice.affected), ("safe", advice.safe):
        if start in map(Version, versions):
            return standing
    return "unknown"


def _way_out(advice: Advice, start: Version) -> Iterator[str]:
    yield {
        "affected": f"{start} is affected.",
        "safe": f"{start} is safe.",
        "unknown": f"Whether {start} is affected is not known.",
    }[_standing(advice, start)]
    down, up = advice.nearest(start)
    yield f"Nearest safe release up: {up or 'none measured'}."
    yield f"Nearest safe release down: {down or 'none measured'}."


def _spans(versions: tuple[str, ...], advice: Advice) -> str:
    known = sorted([*advice.affected, *advice.safe, *advice.unknown], key=Version)
    chosen = [Column(version, version) for version in versions]
    return spans(chosen, [Column(version, version) for version in known])


def _names(names: tuple[str, ...]) -> str:
    return ", ".join(line(name) for name in names)
