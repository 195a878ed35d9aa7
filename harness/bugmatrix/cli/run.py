"""`bugmatrix run`: every repro on every build."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from bugmatrix.cli import options
from bugmatrix.cli.repros import allow_builds, load_repros
from bugmatrix.cli.stored import show
from bugmatrix.cli.workspace import Workspace, open_workspace
from bugmatrix.errors import InputError
from bugmatrix.execution import IncompleteError
from bugmatrix.model import Repro, Results
from bugmatrix.report.forms import FORMS
from bugmatrix.report.summary import write_summary
from bugmatrix.store import Store
from bugmatrix.system.text import plural


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "scripts",
        nargs="*",
        metavar="SCRIPT",
        help="a script, folder, notebook, report or issue URL, or - for stdin; default: repros/",
    )
    add("--repeat", metavar="N", type=options.count, default=1, help="run each cell N times")
    add("--rerun", action="store_true", help="run unchanged cells too")
    add("--fresh", action="store_true", help="start a new Python for each cell")
    options.add_shared(parser, FORMS)


def execute(args: argparse.Namespace) -> int:
    with open_workspace(args) as workspace:
        results, failure = measure(args, workspace)
        if results.cells or not failure:
            show(results, args.format)
        if failure:
            raise failure
    return 0


def measure(
    args: argparse.Namespace, workspace: Workspace
) -> tuple[Results, IncompleteError | None]:
    """The cells that were asked for, and the host's failure if it kept some from running."""
    loaded = load_repros(_scripts(args), args, workspace)
    repros = [each.repro for each in loaded]
    builds = workspace.builds(options.wanted_builds(args, default="latest"), repros)
    allow_builds(loaded, builds, args)
    if belongs_in_results(args, repros, workspace.results):
        workspace.shelf.target = workspace.shelf.target or Store(workspace.results)
    failure = None
    try:
        cells = workspace.runner.cells(
            repros, builds, repeat=args.repeat, rerun=args.rerun, fresh=args.fresh
        )
    except IncompleteError as incomplete:
        cells, failure = incomplete.cells, incomplete
    finally:
        _publish(workspace.shelf.target, failure)
    ran = sum(not cell.cached for cell in cells)
    place = (
        f"{workspace.results}/" if workspace.shelf.target else "the cache; --results DIR keeps them"
    )
    if cells:
        workspace.progress.note(
            f"{plural(len(cells), 'cell')}, {len(cells) - ran} unchanged. Records are in {place}."
        )
    return Results({repro.name: repro for repro in repros}, tuple(cells)), failure


def _scripts(args: argparse.Namespace) -> Sequence[str]:
    if args.scripts or args.command:
        return list(args.scripts)
    folder = options.project_folder(args) / "repros"
    if not folder.is_dir():
        options.wanted_builds(args, default="latest")  # a mistake in the matrix comes first
        raise InputError(
            f"There is no folder {folder}. Name a script, or start with `bugmatrix init`."
        )
    return [str(folder)]


def belongs_in_results(args: argparse.Namespace, repros: Sequence[Repro], results: Path) -> bool:
    """Experiments stay out: changed repros, and in a project any script from outside repros/."""
    if options.overrides(args) or args.packages or args.command or Store(results).foreign:
        return False
    own = (options.project_folder(args) / "repros").resolve()
    return not own.is_dir() or all(Path(r.origin).resolve().is_relative_to(own) for r in repros)


def _publish(store: Store | None, failure: Exception | None) -> None:
    if store and (
        store.changed
        or ((store.folder / "cells").is_dir() and not (store.folder / "README.md").exists())
    ):
        try:
            store.prune()
            write_summary(store.load(), store.folder)
        except OSError:
            if not failure:  # a full disk has been reported once already
                raise
