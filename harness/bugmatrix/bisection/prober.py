"""Probes that really run, through the runner. Every run is stored, so a search can resume."""

from collections.abc import Sequence

from msgspec.structs import replace

from bugmatrix.execution import Runner
from bugmatrix.model import EVIDENCE, Build, Cell, Repro
from bugmatrix.verdicts import judge


class RunnerProber:
    def __init__(self, runner: Runner, repro: Repro, *, rerun: bool, fresh: bool) -> None:
        self._runner, self._repro, self._rerun, self._fresh = runner, repro, rerun, fresh
        self._cells: dict[str, Cell] = {}
        self.width = runner.backend.width

    def begin(self, builds: Sequence[Build]) -> None:
        cells = self._runner.cells([self._repro], builds, rerun=self._rerun, fresh=self._fresh)
        self._cells |= {cell.record.build.label: cell for cell in reversed(cells)}

    def known(self, build: Build) -> bool:
        return not self._rerun and self._runner.recorded(self._repro, build, fresh=self._fresh)

    def installed(self, build: Build) -> bool:
        return not build.unusable and self._runner.installed(self._repro, build)

    def prefetch(self, build: Build) -> None:
        if not build.unusable:
            self._runner.prefetch(self._repro, [build])

    def run(self, build: Build, runs: int) -> Cell:
        cell = self._cells.get(build.label) or self._ask(build, 1, self._rerun, self._fresh)
        missing = runs - len(cell.record.observations)
        if missing > 0 and cell.verdict.kind in EVIDENCE:
            more = self._ask(build, missing, rerun=True, fresh=True)
            # The runner's new record replaces the old, and with it a rare failure.
            cell = joined(self._repro, cell, more)
            self._runner.shelf.store(self._repro).save(self._repro, cell.record)
        self._cells[build.label] = cell
        return cell

    def _ask(self, build: Build, repeat: int, rerun: bool, fresh: bool) -> Cell:
        return self._runner.cells([self._repro], [build], repeat=repeat, rerun=rerun, fresh=fresh)[
            0
        ]


def joined(repro: Repro, cell: Cell, more: Cell) -> Cell:
    """One cell with the runs of both."""
    if more.record.broken:
        return cell
    runs = cell.record.observations + more.record.observations
    record = replace(cell.record, observations=runs)
    return Cell(record, judge(repro, record), cached=False)
