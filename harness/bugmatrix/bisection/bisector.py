"""A whole bisection: search, then ask of each boundary what caused it."""

import functools
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bugmatrix.bisection import metric, plan
from bugmatrix.bisection.answer import Answer, Boundary
from bugmatrix.bisection.commits import commits_between
from bugmatrix.bisection.conclusion import conclude
from bugmatrix.bisection.controls import Bench, find_cause
from bugmatrix.bisection.loop import Search
from bugmatrix.bisection.prober import RunnerProber, joined
from bugmatrix.bisection.question import Options, ask
from bugmatrix.bisection.reading import hits, read
from bugmatrix.catalog import Catalog
from bugmatrix.errors import HostError, InputError
from bugmatrix.execution import Runner
from bugmatrix.inputs.scripts import with_header
from bugmatrix.model import EVIDENCE, Build, Cell, Repro, Wanted
from bugmatrix.system.http import Http
from bugmatrix.system.progress import Progress
from bugmatrix.verdicts import judge


class Surroundings(Struct, frozen=True):
    """What a bisection can do without, at the price of a smaller answer."""

    catalog: Catalog | None = None  # makes the builds that hold all but the subject still
    http: Http | None = None  # finds the main commits of nightlies
    progress: Progress = Progress()
    stopped: Callable[[Answer], None] = lambda answer: None  # gets what an unfinished search knows


def bisect(
    runner: Runner,
    repro: Repro,
    builds: Sequence[Build],
    options: Options | None = None,
    around: Surroundings | None = None,
) -> Answer:
    """`builds` are in the order of their history. A repro with several cases gets its largest."""
    options, around = options or Options(), around or Surroundings()
    if len(repro.cases) > 1:
        repro = with_header(repro, replace(repro.header, gpus=(max(repro.cases.values()),)))
    prober = RunnerProber(runner, repro, rerun=options.rerun, fresh=bool(options.metric))
    search = Search(ask(repro, builds, options, _leads(runner, repro)), prober)
    answer = None
    try:
        search.run()
        answer = conclude(repro, search.question, search.cells)
        if search.gave_up:
            note = (
                "It failed for the same fault wherever it ran, so the other builds were left out."
            )
            answer = replace(answer, notes=(*answer.notes, note))
        edges = (_examined(edge, runner, repro, search, around) for edge in answer.boundaries)
        return replace(answer, boundaries=tuple(edges))
    except (KeyboardInterrupt, HostError, OSError):
        known = answer or conclude(repro, search.question, search.cells, complete=False)
        around.stopped(replace(known, complete=False))
        raise


def _leads(runner: Runner, repro: Repro) -> list[str]:
    """Versions on which it is on record as failing, perhaps on another host or before an edit."""
    records = runner.shelf.records(repro)
    return [r.build.version for r in records if judge(repro, r).kind in ("bug", "flaky")]


def _examined(
    edge: Boundary, runner: Runner, repro: Repro, search: Search, around: Surroundings
) -> Boundary:
    question, cells = search.question, search.cells
    rate = read(question, cells).rate
    runs = 1
    if edge.kind == "changed":
        runs = metric.CONFIRMING_RUNS if question.options.metric else plan.CONFIRMING_RUNS
    elif rate:
        runs = rate.clearing_runs()

    @functools.cache
    def builds(wanted: Wanted) -> Build | None:
        try:
            found = around.catalog.builds([wanted]) if around.catalog else []
        except (InputError, HostError):  # such as a variant that only the other side has
            return None
        return found[0] if found else None

    def run(build: Build) -> Cell:
        around.progress.note(
            f"{build.subject} {build.version} again, with the other side's Python and packages."
        )
        cell = runner.experiment(repro, build)
        for _ in range(runs - 1):
            if cell.verdict.kind not in EVIDENCE or (hits(cell) and edge.kind != "changed"):
                break
            cell = joined(repro, cell, runner.experiment(repro, build))
        return cell

    def like(control: Cell, side: Cell) -> bool | None:
        extra, place = len(question.builds), next(i for i in cells if cells[i] is side)
        reading = read(question, {**cells, extra: control})
        if reading.marks[extra] is None:
            return None
        if edge.kind != "changed" and place not in reading.failing:
            return extra not in reading.failing
        return reading.marks[extra] == reading.marks[place]

    return replace(
        edge,
        cause=find_cause(edge.before, edge.after, Bench(builds, run, like)),
        commits=commits_between(edge.before, edge.after, around.http),
    )
