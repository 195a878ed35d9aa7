"""Explanations on disk: `explanations/REPRO/OK_BUG.json` in a results folder.

The patch is also laid out beside its record, as files that a user can apply or import.
"""

import re
from pathlib import Path

from bugmatrix.errors import HostError
from bugmatrix.model.explanation import Explanation
from bugmatrix.store.documents import SCHEMA, Versioned, decode, encode
from bugmatrix.system.files import write_atomic

FOLDER = "explanations"


class _Document(Versioned, frozen=True):
    explanation: Explanation


def load_explanations(folder: Path) -> dict[str, tuple[Explanation, ...]]:
    """All that the results `folder` holds, by repro name, earliest faulty build first."""
    found: dict[str, tuple[Explanation, ...]] = {}
    stored = [_read(path) for path in sorted((folder / FOLDER).glob("*/*.json"))]
    for explanation in sorted(stored, key=lambda e: (e.bug.released or "", e.ok.released or "")):
        found[explanation.repro] = (*found.get(explanation.repro, ()), explanation)
    return found


def save_explanation(folder: Path, explanation: Explanation) -> None:
    """Replaces any earlier explanation of the same repro between the same builds."""
    record = _beside(folder, explanation, ".json")
    try:
        write_atomic(record, encode(_Document(SCHEMA, explanation)))
        for stale in _beside(folder, explanation, "").glob("*.py"):
            stale.unlink()
        _beside(folder, explanation, ".patch").unlink(missing_ok=True)
        if explanation.patch:
            diff, module = patch_paths(folder, explanation)
            write_atomic(diff, explanation.patch.diff)
            write_atomic(module, explanation.patch.module)
    except OSError as error:
        raise HostError(f"Cannot write {error.filename or record}: {error.strerror}.") from error


def patch_paths(folder: Path, explanation: Explanation) -> tuple[Path, Path]:
    """Where the diff and the fix module of an explanation with a patch are."""
    assert explanation.patch
    module = _beside(folder, explanation, "") / f"{explanation.patch.module_name}.py"
    return _beside(folder, explanation, ".patch"), module


def _beside(folder: Path, explanation: Explanation, suffix: str) -> Path:
    pair = f"ok-{explanation.ok.label}_bug-{explanation.bug.label}"
    return folder / FOLDER / _safe(explanation.repro) / (_safe(pair) + suffix)


def _safe(name: str) -> str:
    return re.sub(r"[^\w.+-]|^\.", "_", name)


def _read(path: Path) -> Explanation:
    return decode(path.read_bytes(), _Document, str(path)).explanation
