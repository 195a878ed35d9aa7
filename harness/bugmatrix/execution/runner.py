"""The one way to get cells: from the records where they are unchanged, else by running them."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress

from msgspec.structs import replace
from packaging.version import Version

from bugmatrix.environments import Environment, Environments
from bugmatrix.errors import BugmatrixError, HostError, describe
from bugmatrix.execution.measuring import Measurer
from bugmatrix.execution.pipeline import Pipeline
from bugmatrix.execution.planning import Planner, Settings, Task, recipe_for
from bugmatrix.execution.pool import Pool
from bugmatrix.model import Build, Cell, Host, Job, Limits, Record, Repro
from bugmatrix.runtimes import Place, Runtime
from bugmatrix.runtimes.staging import job_variables, lay_out, staged
from bugmatrix.store import Shelf
from bugmatrix.system.progress import Progress
from bugmatrix.verdicts import judge


class IncompleteError(HostError):
    """The host failed for some cells. `cells` are the others, which are stored."""

    def __init__(self, failures: Sequence[Exception], cells: list[Cell]) -> None:
        first, *others = dict.fromkeys(map(describe, failures))
        super().__init__(first + (f" ({len(others)} more like it.)" if others else ""))
        self.cells = cells


class Runner:
    def __init__(
        self,
        environments: Environments,
        runtime: Runtime,
        shelf: Shelf,
        host: Host,
        settings: Settings,
        progress: Progress,
    ) -> None:
        self.environments, self.runtime, self.shelf = environments, runtime, shelf
        self.settings, self._host, self._progress = settings, host, progress
        self._planner = Planner(
            host, settings, (runtime.name, runtime.identity), environments.indexes.main
        )
        self._pool = Pool(environments, runtime, Limits(settings.memory), max(settings.jobs, 2))
        self._measurer = Measurer(self._pool, host, settings, progress)
        self._prefetching: list[threading.Thread] = []

    def cells(
        self,
        repros: Sequence[Repro],
        builds: Sequence[Build],
        *,
        repeat: int = 1,
        rerun: bool = False,
        fresh: bool = False,
    ) -> list[Cell]:
        """By repro, then by build. Each is stored as soon as it is known."""
        tasks = [task for repro in repros for task in self._planner.tasks(repro, builds)]
        last = {record.slot: record for repro in repros for record in self.shelf.records(repro)}
        for repro in repros:
            self.shelf.store(repro).describe(repro)
        fresh = fresh or self.settings.fresh
        done: dict[tuple[str, ...], Cell] = {}
        pending = []

        def keep(task: Task, record: Record) -> None:
            old = last.get(task.slot)
            same = old is not None and not rerun and replace(old, time=record.time) == record
            if not (same and not record.observations):  # an unchanged skip changes no file
                self.shelf.store(task.repro).save(task.repro, record)
            done[task.slot] = Cell(record, judge(task.repro, record), cached=False)

        for task in tasks:
            old = last.get(task.slot)
            if old and not rerun and _still_holds(old, task, repeat, fresh):
                done[task.slot] = Cell(old, judge(task.repro, old))
            elif task.build.unusable or task.unmet:
                keep(task, self._measurer.blank(task, task.build.unusable))
            else:
                pending.append(replace(task, job=replace(task.job, fresh=True)) if fresh else task)
        failures = self._run(pending, repeat, last, keep, done) if pending else []
        cells = [done[task.slot] for task in tasks if task.slot in done]
        if failures:
            raise IncompleteError(failures, cells)
        return cells

    def recorded(self, repro: Repro, build: Build, *, fresh: bool = False) -> bool:
        """Whether `cells` would answer for this pair without running anything."""
        last = {record.slot: record for record in self.shelf.records(repro)}
        return all(
            task.unmet
            or build.unusable
            or (task.slot in last and _still_holds(last[task.slot], task, 1, fresh))
            for task in self._planner.tasks(repro, [build])
        )

    def experiment(
        self, repro: Repro, build: Build, change: Callable[[Job], Job] = lambda job: job
    ) -> Cell:
        """One fresh run of a changed job, which is never stored. Any thread may call it."""
        task = self._widest(repro, build)
        task = replace(task, job=change(replace(task.job, fresh=True)))
        measurer = self._measurer
        record = measurer.blank(task) if task.unmet else measurer.measure(task, patient=False)
        return Cell(record, judge(repro, record), cached=False)

    def environment(self, repro: Repro, build: Build) -> AbstractContextManager[Environment]:
        return self.environments.lease(recipe_for(repro, build), self._pool.shrink)

    def shell(self, repro: Repro, build: Build, command: Sequence[str], network: bool) -> int:
        """Run a command, or bash, with this terminal, as the repro would be run. Gives its code."""
        task = self._widest(repro, build)
        gpus = task.gpus if repro.source else self._host.gpus
        count = task.job.gpus if repro.source else 0 if build.no_gpu else len(gpus)
        limits, runtime = Limits(self.settings.memory), self._pool.runtime_for(task.recipe)
        with self.environment(repro, build) as environment, self._pool.claim(gpus, count) as taken:
            place = Place(environment, limits, taken, network or task.job.network)
            with staged(self.environments.cache, place) as stage:
                if repro.source:
                    lay_out(task.job, stage / "repro")
                return runtime.shell(place, stage, command, job_variables(task.job))

    def installed(self, repro: Repro, build: Build) -> bool:
        return self.environments.installed(recipe_for(repro, build))

    def prefetch(self, repro: Repro, builds: Sequence[Build]) -> None:
        """Install these in the background. A failure shows when one is really needed."""

        def install() -> None:
            for build in builds:
                with suppress(BugmatrixError, OSError):
                    if not self._pool.closed.is_set():
                        with self.environments.lease(recipe_for(repro, build)):
                            pass

        self._prefetching.append(threading.Thread(target=install, daemon=True))
        self._prefetching[-1].start()

    def close(self) -> None:
        self._pool.close()
        self.environments.cancelled.set()
        for thread in self._prefetching:
            thread.join(30)

    def _widest(self, repro: Repro, build: Build) -> Task:
        """The case with the most GPUs that this host can run."""
        tasks = list(self._planner.tasks(repro, [build]))
        return next((task for task in reversed(tasks) if not task.unmet), tasks[-1])

    def _run(
        self,
        tasks: list[Task],
        repeat: int,
        last: dict[tuple[str, str, str, str], Record],
        keep: Callable[[Task, Record], None],
        done: dict[tuple[str, ...], Cell],
    ) -> Sequence[Exception]:
        with self._progress.task("cells", len(tasks), "cells") as advance:

            def finish(task: Task, record: Record) -> None:
                keep(task, record)
                advance(1)
                name = " ".join(filter(None, (task.repro.name, task.case)))
                self._progress.detail(
                    f"{name} on {task.build.label}: {done[task.slot].verdict.kind}"
                )

            pipeline = Pipeline(
                self.environments,
                self._pool,
                self.settings.jobs,
                run=lambda task: finish(
                    task, self._measurer.measure(task, repeat, last.get(task.slot))
                ),
                broken=lambda task, reason: finish(task, self._measurer.blank(task, reason)),
            )
            pipeline.run(sorted(tasks, key=_order))
        return pipeline.failures


def _order(task: Task) -> tuple[Version, int, bool, bool, bool]:
    """Oldest build first, since neighbours share libraries. Within one, the likely hangs first."""
    job, expect = task.job, task.repro.header.expect
    quick = not (expect and expect.hang)
    return Version(task.build.version), job.gpus, job.network, quick, job.fresh


def _still_holds(record: Record, task: Task, repeat: int, fresh: bool) -> bool:
    if record.key != task.key:
        return False
    if not record.observations:  # a failed resolution or kernel launch is cheap to try again
        return bool(task.unmet or task.build.unusable)
    runs = [run for run in record.observations if not (fresh and run.forked)]
    at_limit = any(run.stopped == "memory" or run.signal == "SIGKILL" for run in runs)
    return bool(record.broken) or (len(runs) >= repeat and not at_limit)
