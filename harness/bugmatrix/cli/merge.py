"""`bugmatrix merge`: one table from the results of many hosts."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from bugmatrix.cli import options, stored
from bugmatrix.errors import InputError
from bugmatrix.model import Results
from bugmatrix.report import data
from bugmatrix.report.forms import FORMS
from bugmatrix.report.grid import lay_out
from bugmatrix.report.summary import write_summary
from bugmatrix.store import Store
from bugmatrix.store.merging import Merged, merge
from bugmatrix.store.rivals import DISAGREE
from bugmatrix.system.text import plural, printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="DIR", type=Path, help="results; they are only read")
    add("--check", action="store_true", help="exit 1 if a shard is missing or hosts disagree")
    stored.add_options(parser, formats=FORMS)


def execute(args: argparse.Namespace) -> int:
    results, merged = join(args.folders, options.results_folder(args))
    disputed = [cell for cell in results.cells if (cell.verdict.reason or "").startswith(DISAGREE)]
    if args.format == "json":
        print(
            data.document(
                **data.fields(lay_out(results)),
                missing_shards=msgspec.to_builtins(merged.missing),
                disagreements=[data.cell_json(cell, logs=False) for cell in disputed],
                outdated=merged.outdated,
            )
        )
    else:
        stored.show(results, args.format)
    lines = [f"{c.record.repro} on {c.record.build.label}: {c.verdict.reason}" for c in disputed]
    lines += [
        f"{name}: left out {plural(count, 'record')} of an older text of the script."
        for name, count in merged.outdated.items()
    ]
    for text in (*lines, *gaps(merged)):
        print(printable(text), file=sys.stderr)
    return int(args.check and bool(disputed or merged.missing))


def join(folders: Sequence[Path], into: Path) -> tuple[Results, Merged]:
    for folder in folders:
        if not (folder / "cells").is_dir():
            raise InputError(f"{folder} is no results folder: it has no cells/.")
    target = Store(into)
    if target.foreign:
        raise InputError(f"{into} has a README.md of its own, so it is no results folder.")
    (into / "cells").mkdir(parents=True, exist_ok=True)
    merged = merge([Store(folder) for folder in folders], target)
    target.prune()
    results = target.load()
    write_summary(results, into)
    return results, merged


def gaps(merged: Merged) -> list[str]:
    return [
        f"Shard {gap.shard}/{gap.of} is missing or unfinished: {', '.join(gap.versions)}."
        for gap in merged.missing
    ]
