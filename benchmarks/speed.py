"""Speed and disk on real wheels, each as a ratio in one run: `nox -s bench -- [PART…]`.

It needs Docker, about 20 GB of disk and a machine that does nothing else. docs/speed.md has the
method. Rows are printed as they come.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.baselines import CORES, Dockerfiles, Locked, Outcomes, nox_with_uv
from benchmarks.timing import BUGMATRIX, Cost, cost, quickest
from msgspec.structs import replace

from bugmatrix.cli.options import add_shared
from bugmatrix.cli.workspace import open_workspace
from bugmatrix.environments import disk
from bugmatrix.environments.pythons import ensure_python
from bugmatrix.inputs.sources import load
from bugmatrix.inputs.versions import parse_spec
from bugmatrix.model import Repro
from bugmatrix.runtimes.bases import DEBIAN
from bugmatrix.store import Store
from bugmatrix.system.cache import Cache
from bugmatrix.system.files import remove_tree
from bugmatrix.system.http import Http
from bugmatrix.system.progress import Progress
from bugmatrix.system.text import size_text

ROOT = Path(__file__).parent.parent
VERSIONS = "1.12.0", "1.13.0", "2.1.2"
Row = tuple[
    str, str, str, str, bool | None
]  # the work, ours, theirs, the target, whether it is met


class Bench:
    def __init__(self, folder: Path, base: str) -> None:
        self.folder, self.base = folder, base
        self.published = Store(ROOT / "results")
        self.repros = [each.repro for each in load([str(ROOT / "repros")])]
        os.environ |= {"BUGMATRIX_CACHE": str(folder / "cache"), "BUGMATRIX_TORCH_INDEX": "none"}
        os.environ |= {"BUGMATRIX_BASE": base, "BUGMATRIX_RUNTIME": "docker"}
        self.cache = Cache()

    def run(self, repros: Sequence[Repro], versions: Sequence[str], *more: object) -> Cost:
        """With no records, so that every cell runs."""
        remove_tree(self.folder / "results")
        words = [*(repro.origin for repro in repros), "--versions", ",".join(versions), *more]
        return cost([*BUGMATRIX, "run", *words, "--format=json"], self.folder)

    def empty(self) -> None:
        """All but the Pythons, which the baselines are given too."""
        for folder in self.cache.root.glob("*"):
            if folder != self.cache.pythons:
                remove_tree(folder)

    def locked(self, version: str) -> Locked:
        records = self.published.read("load_storage_view")[1]
        record = next(each for each in records if each.build.label == version)
        python = ensure_python(record.build.python, self.cache, Progress())
        pins = (line.split()[0] for line in (record.setup.lock or "").splitlines())
        return Locked(version, python, "\n".join(pins))

    def short(self) -> list[Repro]:
        """Thirty, evenly spread over those whose own work is on record as under two seconds."""

        def is_short(repro: Repro) -> bool:
            records = [r for r in self.published.records(repro) if r.build.label in VERSIONS]
            runs = [run for record in records for run in record.observations]
            return bool(runs) and all(run.seconds < (2 if run.forked else 6) for run in runs)

        found = [r for r in self.repros if r.header.expect and not r.mentions_gpu and is_short(r)]
        return [found[place * len(found) // 30] for place in range(30)]

    def corpus(self) -> list[Repro]:
        """Without its two hangs, which cost every way the same timeout."""
        names = json.loads((ROOT / "benchmarks/truth.json").read_text())
        return [r for r in self.repros if r.name in names and r.header.timeout is None]

    def python(self, version: str) -> Path:
        if not any(entry.manifest.label == version for entry in disk.entries(self.cache)):
            self.run(self.short()[:1], [version])
        return (
            next(e.root for e in disk.entries(self.cache) if e.manifest.label == version)
            / "bin/python"
        )


def faster(work: str, ours: float, theirs: float, target: float | None) -> Row:
    wanted, met = (f"{target}×", theirs / ours >= target) if target else ("", None)
    return work, f"{ours:.1f} s", f"{theirs:.1f} s: {theirs / ours:.1f}×", wanted, met


def same(work: str, ours: Cost, theirs: Outcomes) -> Row:
    cells = json.loads(ours.output)["cells"]
    words = {"skip": "other", "error": "other"}
    differing = [
        f"{cell['repro']} on {cell['version']}"
        for cell in cells
        if words.get(cell["verdict"], cell["verdict"]) != theirs[cell["repro"], cell["version"]]
    ]
    return (
        work,
        f"{len(cells) - len(differing)} of {len(cells)}",
        ", ".join(differing),
        "all",
        not differing,
    )


def timed(work: Callable[[], Outcomes | None]) -> tuple[float, Outcomes]:
    start = time.monotonic()
    found = work()
    return time.monotonic() - start, found or {}


def cells(bench: Bench) -> Iterator[Row]:
    locks, short, corpus = list(map(bench.locked, VERSIONS)), bench.short(), bench.corpus()
    images = Dockerfiles(bench.folder, bench.base, locks)
    try:
        building, _ = timed(lambda: images.install(locks))
        running, in_images = timed(lambda: images.run(short, locks))
    finally:
        images.remove(locks, parents=True)
    folder = bench.folder / "nox"
    nox_cold, _ = timed(lambda: nox_with_uv(folder, short, locks))
    nox_warm, in_nox = timed(lambda: nox_with_uv(folder, short, locks))
    nox_corpus, corpus_in_nox = timed(lambda: nox_with_uv(folder, corpus, locks))
    remove_tree(folder)

    bench.empty()
    cold = bench.run(short, VERSIONS).seconds
    warm, whole = bench.run(short, VERSIONS), bench.run(corpus, VERSIONS)
    yield faster("30 short repros on 3 versions, against `docker run`", warm.seconds, running, 5)
    yield faster("… against nox with uv", warm.seconds, nox_warm, 4)
    yield same("… verdicts equal to those of `docker run`", warm, in_images)
    yield same("… verdicts equal to those under nox", warm, in_nox)
    yield faster(
        f"{len(corpus)} corpus repros, against nox with uv", whole.seconds, nox_corpus, None
    )
    yield same("… verdicts equal to those under nox", whole, corpus_in_nox)
    yield faster("From an empty cache, against Dockerfile and pip", cold, building + running, 3)
    yield faster("… against nox with uv", cold, nox_cold, 1)
    yield from _limits(bench, len(short))


def _limits(bench: Bench, count: int) -> Iterator[Row]:
    forks = "import gc, os, torch\ngc.freeze()\nfor _ in range({}): os.fork() or exit(); os.wait()"
    least = sum(cost([bench.python(v), "-B", "-c", forks.format(count)]).cpu for v in VERSIONS)
    yield (
        "Limit: an import for each version, an exit for each cell",
        "",
        f"{least / CORES:.1f} s",
        "",
        None,
    )
    files = {p.file for entry in disk.entries(bench.cache) for p in entry.manifest.lock.packages}
    http, largest = Http(), max(files, key=lambda file: file.size or 0)
    seconds, _ = timed(lambda: http.download(largest.url, Path(os.devnull), None, int) and None)
    total, rate = sum(file.size or 0 for file in files), (largest.size or 0) / seconds
    said = f"{total / rate:.1f} s"
    yield f"Limit: {size_text(total)} at one connection's {size_text(rate)}/s", "", said, "", None


def first(bench: Bench) -> Iterator[Row]:
    lock, repro = bench.locked(VERSIONS[1]), bench.short()[:1]
    images = Dockerfiles(bench.folder / "first", bench.base, [lock])
    bench.empty()
    try:
        theirs, _ = timed(lambda: images.install([lock]) or images.run(repro, [lock]))
    finally:
        images.remove([lock], parents=True)
    ours = bench.run(repro, [lock.version]).seconds
    yield faster(
        f"{lock.version} up to its first cell, against Dockerfile and pip", ours, theirs, 3
    )


def unchanged(bench: Bench) -> Iterator[Row]:
    """The published records, given this host's keys."""
    project = bench.folder / "unchanged"
    (project / "repros").mkdir(parents=True)
    for repro in [each for each in bench.repros if not each.header.writes][:57]:
        shutil.copy(repro.origin, project / "repros")
    parser, store = argparse.ArgumentParser(), Store(project / "results")
    add_shared(parser)
    with open_workspace(parser.parse_args([]), Progress()) as workspace:
        builds = workspace.builds(parse_spec("all"))
        for repro in (each.repro for each in load([str(project / "repros")])):
            keys = {task.slot: task.key for task in workspace.runner.backend.tasks(repro, builds)}
            records = [replace(r, key=keys[r.slot]) for r in bench.published.records(repro)]
            store.rewrite(repro, lambda _, records=records: records)
    command = [*BUGMATRIX, "run", "--versions=all"]
    found = json.loads(cost([*command, "--format=json"], project).output)["cells"]
    assert all(cell["cached"] for cell in found)
    importing = quickest(3, [bench.python(VERSIONS[2]), "-B", "-c", "import torch"])
    for page in bench.cache.indexes.iterdir():
        os.utime(page, (0, 0))
    offline = quickest(3, command, project, https_proxy="http://127.0.0.1:1")
    work = f"{len(found):,} unchanged cells, against importing {VERSIONS[2]}"
    yield faster(work, quickest(3, command, project), importing, 1)
    yield faster("… offline", offline, importing, 1)
    python = quickest(20, [sys.executable, "-c", "pass"])
    ours = quickest(20, [Path(sys.executable).with_name("bugmatrix"), "--help"])
    times = f"{ours * 1000:.0f} ms", f"{python * 1000:.0f} ms: {ours / python:.1f} times as long"
    yield "`--help`, against `python -c pass`", *times, "within 5×", ours <= 5 * python


def growth(bench: Bench) -> Iterator[Row]:
    bench.python(VERSIONS[0])
    short = bench.short()
    (bench.folder / "copies").mkdir()
    copies = [
        replace(
            repro, origin=shutil.copy(repro.origin, bench.folder / f"copies/{repro.name}{n}.py")
        )
        for repro in short
        for n in range(10)
    ]
    small, large = (bench.run(repros, VERSIONS[:1]) for repros in (short, copies))
    ours, theirs = (f"{each.seconds:.1f} s, {size_text(each.memory)}" for each in (large, small))
    linear = large.seconds <= 11 * small.seconds and large.memory <= 11 * small.memory
    yield "300 cells, against 30", ours, theirs, "linear", linear


def sharing(bench: Bench) -> Iterator[Row]:
    """A separate image holds at least its environment's files, so their sum is the least."""
    bench.empty()
    bench.run(bench.short()[:1], [">=2.1.0,<=2.4.1"], "--disk-budget=30GB")
    entries = disk.entries(bench.cache)
    ours, apart = disk.disk_usage(bench.cache.root), sum(disk.disk_usage(e.root) for e in entries)
    work = f"Disk for the {len(entries)} releases from 2.1.0 to 2.4.1, against separate images"
    yield (
        work,
        size_text(ours),
        f"{size_text(apart)}: {ours / apart:.0%}",
        "half",
        ours <= apart / 2,
    )


def everything(bench: Bench) -> Iterator[Row]:
    """By the whole file system, so that the engine's and uv's files count, and all else too."""
    bench.empty()
    used, done = [shutil.disk_usage(bench.folder).used], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            used.append(shutil.disk_usage(bench.folder).used)

    threading.Thread(target=watch, daemon=True).start()
    ran = bench.run(bench.short()[:1], ["all"])
    done.set()
    found = json.loads(ran.output)["cells"]
    assert not any(cell["verdict"] == "broken" for cell in found)
    peak = max(used) - used[0]
    work = f"Peak disk for all {len(found)} releases"
    yield work, f"{size_text(peak)}, in {ran.seconds / 60:.0f} min", "", "under 25 GB", peak < 25e9


PARTS = {part.__name__: part for part in (first, cells, unchanged, growth, sharing, everything)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--base", default=DEBIAN, help="default: what `bugmatrix base` makes")
    args = parser.parse_args()
    if unknown := set(args.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")
    folder, missed = Path(tempfile.mkdtemp(prefix="bugmatrix-bench-")), False
    print("| Work | bugmatrix | Baseline | Target | |\n|---|---|---|---|---|", flush=True)
    try:
        bench = Bench(folder, args.base)
        for name in args.parts or PARTS:
            for *texts, met in PARTS[name](bench):
                missed = missed or met is False
                word = {True: "met", False: "missed", None: ""}[met]
                print(f"| {' | '.join(map(str, texts))} | {word} |", flush=True)
    finally:
        remove_tree(folder)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
