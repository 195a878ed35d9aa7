"""The notes that shards leave in `shards/`, from which a merge knows what is missing."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from bugmatrix.model import digest
from bugmatrix.store.documents import SCHEMA, Versioned, decode, encode
from bugmatrix.system.files import write_atomic

Split = tuple[tuple[str, ...], ...]  # each shard's versions


class Note(Versioned, frozen=True):
    job: str  # covers the versions, the repros and the number of shards
    split: Split
    shard: int  # counts from 1
    finished: bool
    time: str

    def __post_init__(self) -> None:
        if not 1 <= self.shard <= len(self.split):
            raise ValueError("its shard is none of its split's")


class Missing(Struct, frozen=True):
    shard: int
    of: int
    versions: tuple[str, ...]


def load_notes(folder: Path) -> list[Note]:
    paths = sorted(folder.glob("shards/*.json"))
    return [decode(path.read_bytes(), Note, str(path)) for path in paths]


def new_note(job: str, split: Split, shard: int, finished: bool, time: str) -> Note:
    return Note(SCHEMA, job, split, shard, finished, time)


def add_notes(folder: Path, notes: Iterable[Note]) -> None:
    """Of equal shards the first to finish stays, so a night with nothing new changes no file.

    Only the latest job's notes are kept.
    """
    every = sorted([*load_notes(folder), *notes], key=lambda note: (note.time, note.job))
    kept: dict[str, Note] = {}
    for note in sorted(every, key=lambda note: not note.finished):
        if note.job == every[-1].job:
            kept.setdefault(
                f"{note.shard}-of-{len(note.split)}-{digest(note.job, note.split)}", note
            )
    for name, note in kept.items():
        write_atomic(folder / f"shards/{name}.json", encode(note))
    for path in folder.glob("shards/*.json"):
        if path.stem not in kept:
            path.unlink()


def missing(notes: Iterable[Note]) -> list[Missing]:
    """By versions, so that hosts which split one job differently do not hide a gap."""
    jobs: dict[str, list[Note]] = {}
    for note in notes:
        jobs.setdefault(note.job, []).append(note)
    found = []
    for group in jobs.values():
        done = {version for n in group if n.finished for version in n.split[n.shard - 1]}
        split = min(note.split for note in group)
        for shard, versions in enumerate(split, 1):
            if left := tuple(version for version in versions if version not in done):
                found.append(Missing(shard, len(split), left))
    return found
