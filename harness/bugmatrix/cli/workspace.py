"""The parts of a command, put together from its options."""

import argparse
import functools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bugmatrix.catalog import PYPI, Catalog, Indexes, detect_host
from bugmatrix.catalog.index import PYTORCH
from bugmatrix.cli.options import overrides, results_folder
from bugmatrix.cli.progress import progress_for_stderr
from bugmatrix.environments import Environments
from bugmatrix.environments.projects import as_requirement
from bugmatrix.errors import HostError, InputError
from bugmatrix.execution import Runner, Settings
from bugmatrix.inputs.code import imported_modules
from bugmatrix.model import Build, Repro, Wanted
from bugmatrix.runtimes import Runtime, choose_runtime
from bugmatrix.store import Shelf, Store
from bugmatrix.system.cache import Cache
from bugmatrix.system.http import Http
from bugmatrix.system.progress import Progress

_MEMORY_PER_JOB = 4 << 30
_PIN_TORCH_THEMSELVES = ("torchvision", "torchaudio", "torchtext")


class Workspace:
    """Each part is made when it is first used, so bad input is refused before any slow step."""

    def __init__(self, args: argparse.Namespace, progress: Progress) -> None:
        self._args, self.progress = args, progress
        self.cache, self.http, self.host = Cache(), Http(), detect_host()
        self.results = results_folder(args)
        store = Store(self.results)
        if args.results and store.foreign:
            raise InputError(
                f"{self.results} has a README.md of its own, so it is no results folder."
            )
        self.shelf = Shelf(self.cache, store if args.results else None, store)

    @functools.cached_property
    def indexes(self) -> Indexes:
        env = os.environ.get
        main = self._args.index or env("UV_DEFAULT_INDEX") or env("PIP_INDEX_URL") or PYPI
        pytorch = env("BUGMATRIX_TORCH_INDEX") or ("none" if self._args.index else PYTORCH)
        return Indexes(
            main, None if pytorch == "none" else pytorch, self.http, self.cache, self.progress
        )

    @functools.cached_property
    def catalog(self) -> Catalog:
        index = self.indexes.main_with_login
        packages = tuple(as_requirement(text, self.cache, index) for text in self._args.packages)
        return Catalog(
            self.indexes, self.host, self.http, self.progress, self._args.subject, packages
        )

    @functools.cached_property
    def environments(self) -> Environments:
        return Environments(
            self.cache, self.indexes, self.http, self.progress, self._args.disk_budget
        )

    @functools.cached_property
    def runtime(self) -> Runtime:
        args = self._args
        alone = args.interpreter and not args.versions and args.runtime == "auto"
        name = "local" if alone else args.runtime
        return choose_runtime(
            name, self.environments, self.progress, args.base, args.self_contained
        )

    @functools.cached_property
    def settings(self) -> Settings:
        args, host = self._args, self.host
        if unset := [name for name in args.pass_env if name not in os.environ]:
            raise InputError(f"--pass-env: the variable {unset[0].partition('=')[0]} is not set.")
        jobs = args.jobs or max(1, min(host.cores, host.memory // (args.memory or _MEMORY_PER_JOB)))
        options = [*overrides(args), *(f"--pass-env={name}" for name in args.pass_env)]
        options += [f"--index={self.indexes.main}"] if args.index else []
        if self.runtime.name == "docker":
            options += [f"--base={args.base}"] * bool(args.base)
            options += ["--self-contained"] * args.self_contained
        return Settings(
            jobs=jobs,
            memory=args.memory or max(int(host.memory * 0.8 / jobs), 1 << 30),
            require_gpu=args.require_gpu,
            secrets=tuple(args.pass_env),
            options=tuple(options),
        )

    @functools.cached_property
    def runner(self) -> Runner:
        return Runner(
            self.environments, self.runtime, self.shelf, self.host, self.settings, self.progress
        )

    def builds(self, wanted: Sequence[Wanted], repros: Sequence[Repro] = ()) -> list[Build]:
        """Where another subject varies and a repro uses torch, torch is held at one version."""
        catalog = self.catalog
        uses_torch = any(
            "torch" in imported_modules(repro.source)
            for repro in repros
            if catalog.subject != "torch"
        )
        if (
            uses_torch
            and catalog.subject not in _PIN_TORCH_THEMSELVES
            and (held := catalog.hold_torch(wanted))
        ):
            self.progress.note(
                f"Holding {held} while {catalog.subject} varies. --with torch==V holds another."
            )
        return catalog.builds(wanted)

    def require_gpu(self) -> None:
        if self._args.require_gpu and not self.host.gpus:
            raise HostError(f"--require-gpu: this host has no GPU ({self.host.gpu_problem}).")


@contextmanager
def open_workspace(
    args: argparse.Namespace, progress: Progress | None = None
) -> Iterator[Workspace]:
    workspace = Workspace(args, progress or progress_for_stderr())
    try:
        with workspace.cache.guard("busy", shared=True):
            yield workspace
    finally:
        if "runner" in vars(workspace):
            workspace.runner.close()
        workspace.http.close()
    workspace.require_gpu()  # last, so that the cells that need no GPU are still run and kept
