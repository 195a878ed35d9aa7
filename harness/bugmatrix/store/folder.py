"""A results folder. docs/results.md describes its format."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from bugmatrix.errors import InputError
from bugmatrix.model import (
    EVIDENCE,
    Build,
    Cell,
    Observation,
    Record,
    Repro,
    Results,
    Setup,
    digest,
    text_digest,
)
from bugmatrix.system.files import locked, write_atomic
from bugmatrix.verdicts import judge

SCHEMA = 1
T = TypeVar("T")
_HASH = re.compile(r"[0-9a-f]{16}")


class _Versioned(Struct):
    schema: int


class _Head(_Versioned):
    repro: Repro


class _Environment(_Versioned):
    build: Build
    setup: Setup  # its lock is a hash


class _Row(Struct, omit_defaults=True):
    """A record, with all that other records have too replaced by its hash."""

    build: str
    hardware: str
    environment: str
    digest: str
    key: str
    time: str
    command: str
    case: str | None = None
    timeout: float | None = None
    unmet: str | None = None
    broken: str | None = None
    no_gpu: str | None = None
    observations: tuple[Observation, ...] = ()  # their output is hashes


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.changed = False
        self._texts: dict[str, str] = {}
        self._environments: dict[str, tuple[Build, Setup]] = {}

    @property
    def foreign(self) -> bool:
        """Whether the folder holds somebody else's README.md, which the table would replace."""
        return (self.folder / "README.md").exists() and not (self.folder / "cells").is_dir()

    def load(self) -> Results:
        repros, cells = {}, []
        for path in sorted(self.folder.glob("cells/*.jsonl")):
            repro, records = self._read(path)
            assert repro is not None
            repros[repro.name] = repro
            current = (record for record in records if record.digest == repro.digest)
            cells += [Cell(record, judge(repro, record)) for record in current]
        return Results(repros, tuple(cells))

    def records(self, repro: Repro) -> list[Record]:
        """Those of this very script, and not of one that had its name."""
        return [
            record for record in self._read(self._path(repro))[1] if record.digest == repro.digest
        ]

    def describe(self, repro: Repro) -> None:
        """Bring the title, tags and the like up to date, for a repro whose cells need no run."""
        path = self._path(repro)
        if path.exists():
            with locked(self.folder):
                stored, rows = self._rows(path)
                if stored != _portable(repro) and stored and stored.digest == repro.digest:
                    self._write(repro, rows)

    def save(self, repro: Repro, record: Record) -> None:
        """Replace the slot's record, unless that would put a skip in the place of evidence."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder):
            rows = self._rows(self._path(repro))[1]
            slot = record.case, record.build.label, record.hardware
            old = next((row for row in rows if (row.case, row.build, row.hardware) == slot), None)
            same = old and old.digest == record.digest
            empty = judge(repro, record).kind in ("skip", "broken")
            if (
                old
                and same
                and empty
                and judge(repro, self._record(repro.name, old)).kind in EVIDENCE
            ):
                return
            self._write(repro, [*(row for row in rows if row is not old), self._row(record)])

    def forget(self, labels: Collection[str]) -> None:
        """Drop every record of the builds with these labels."""
        for path in self.folder.glob("cells/*.jsonl"):
            with locked(self.folder):
                repro, rows = self._rows(path)
                if repro and any(row.build in labels for row in rows):
                    self._write(repro, [row for row in rows if row.build not in labels])

    def prune(self) -> None:
        """Remove the logs, locks and environments that no record names any more."""
        with locked(self.folder):
            named: set[str] = set()
            for part in ("cells", "environments", "locks", "logs"):
                for path in self.folder.glob(f"{part}/*"):
                    left_over = path.name.endswith(".part")
                    if left_over or (
                        part != "cells" and _HASH.fullmatch(path.stem) and path.stem not in named
                    ):
                        path.unlink()
                    elif part in ("cells", "environments"):
                        named.update(re.findall(r'"([0-9a-f]{16})"', path.read_text("utf-8")))

    def _path(self, repro: Repro) -> Path:
        return self.folder / "cells" / f"{repro.name}.jsonl"

    def _read(self, path: Path) -> tuple[Repro | None, list[Record]]:
        if not path.exists():
            return None, []
        with locked(self.folder, shared=True):
            repro, rows = self._rows(path)
            return repro, [self._record(repro.name, row) for row in rows if repro]

    def _rows(self, path: Path) -> tuple[Repro | None, list[_Row]]:
        if not path.exists():
            return None, []
        head, *lines = path.read_bytes().rstrip().split(b"\n")
        rows = (_decode(line, _Row, f"{path}:{number}") for number, line in enumerate(lines, 2))
        return _decode(head, _Head, f"{path}:1").repro, list(rows)

    def _write(self, repro: Repro, rows: list[_Row]) -> None:
        def place(row: _Row) -> tuple[Version, str, str, str]:
            version = Version(self._environment(row.environment)[0].version)
            return version, row.build, row.hardware, row.case or ""

        lines = [_Head(SCHEMA, _portable(repro)), *sorted(rows, key=place)]
        write_atomic(self._path(repro), msgspec.json.Encoder().encode_lines(lines))
        self.changed = True

    def _row(self, record: Record) -> _Row:
        lock = self._put(record.setup.lock or "", "locks/{}.txt") or None
        environment = _Environment(SCHEMA, record.build, replace(record.setup, lock=lock))
        name = digest(environment)
        text = msgspec.json.format(msgspec.json.encode(environment)) + b"\n"
        write_atomic(self.folder / f"environments/{name}.json", text)
        observations = tuple(
            replace(
                run,
                stdout=self._put(run.stdout, "logs/{}.log"),
                stderr=self._put(run.stderr, "logs/{}.log"),
            )
            for run in record.observations
        )
        fields = {name: getattr(record, name, None) for name in _Row.__struct_fields__}
        changed = {"build": record.build.label, "environment": name, "observations": observations}
        return _Row(**fields | changed)  # type: ignore[arg-type]

    def _record(self, name: str, row: _Row) -> Record:
        build, setup = self._environment(row.environment)
        observations = tuple(
            replace(
                run,
                stdout=self._get(run.stdout, "logs/{}.log"),
                stderr=self._get(run.stderr, "logs/{}.log"),
            )
            for run in row.observations
        )
        return Record(
            name, row.case, row.digest, row.key, build, row.hardware, setup, row.time, row.command,
            observations, row.timeout, row.unmet, row.broken, row.no_gpu,
        )  # fmt: skip

    def _environment(self, name: str) -> tuple[Build, Setup]:
        if name not in self._environments:
            text = self._get(name, "environments/{}.json")
            stored = _decode(text.encode(), _Environment, f"{self.folder}/environments/{name}.json")
            lock = self._get(stored.setup.lock or "", "locks/{}.txt") or None
            self._environments[name] = stored.build, replace(stored.setup, lock=lock)
        return self._environments[name]

    def _put(self, text: str, pattern: str) -> str:
        if not text:
            return ""
        name = text_digest(text)
        write_atomic(self.folder / pattern.format(name), text)
        return name

    def _get(self, name: str, pattern: str) -> str:
        if name and name not in self._texts:
            path = self.folder / pattern.format(name)
            # A verdict may rest on a log, so a missing one cannot be taken for an empty one.
            if not _HASH.fullmatch(name) or not path.is_file():
                raise InputError(
                    f"{path}: a record names this file, and it is missing. Restore it."
                )
            self._texts[name] = path.read_text("utf-8", errors="replace")
        return self._texts.get(name, "")


def _portable(repro: Repro) -> Repro:
    return replace(repro, files=tuple(replace(file, path="") for file in repro.files))


def _decode(data: bytes, kind: type[T], where: str) -> T:
    try:
        if issubclass(kind, _Versioned):
            schema = msgspec.json.decode(data, type=_Versioned).schema
            if schema != SCHEMA:
                raise InputError(
                    f"{where}: this bugmatrix reads schema {SCHEMA}, not {schema}. "
                    "Upgrade bugmatrix."
                )
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as failure:
        raise InputError(f"{where}: this is no record ({failure}). Restore the file.") from None
