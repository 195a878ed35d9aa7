"""Turns each SCRIPT, FOLDER, `-` or URL on a command line into repros."""

import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from bugmatrix.errors import InputError
from bugmatrix.inputs.pasted.report import Report
from bugmatrix.inputs.scripts import make_repro
from bugmatrix.model import Repro


class Loaded(Struct, frozen=True):
    repro: Repro
    notes: tuple[str, ...] = ()  # what was extracted, supplied or assumed
    report: Report | None = None
    extracted: bool = False  # the code is not the file as it stands, so the user should see it


def load(arguments: Sequence[str], command: Sequence[str] = ()) -> list[Loaded]:
    found: dict[str, Loaded] = {}
    for argument in arguments:
        for loaded in _argument(argument):
            first = found.setdefault(loaded.repro.name, loaded).repro
            if first.origin != loaded.repro.origin:
                raise InputError(
                    f"{first.origin} and {loaded.repro.origin} are both called {first.name}. "
                    "Rename one."
                )
    return list(found.values())


def _argument(argument: str) -> list[Loaded]:
    if argument == "-":
        return [Loaded(make_repro("stdin", sys.stdin.read(), origin="-"))]
    path = Path(argument)
    if path.is_dir():
        return [_file(each) for each in sorted(path.glob("*.py")) if not each.name.startswith("_")]
    return [_file(path)]


def _file(path: Path) -> Loaded:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from None
    return Loaded(make_repro(path.stem, text, origin=str(path), folder=path.parent))
