"""The cache's packages: each wheel is downloaded and unpacked once."""

import re
from pathlib import Path

from bugmatrix.catalog.index import local_path
from bugmatrix.environments.recipe import Package
from bugmatrix.environments.trees import link_tree, seal, share
from bugmatrix.environments.uv import run_uv
from bugmatrix.model import Wheel
from bugmatrix.system.cache import Cache
from bugmatrix.system.http import Http
from bugmatrix.system.progress import Advance


class Packages:
    def __init__(self, cache: Cache, http: Http, index: str) -> None:
        self._cache, self._http, self._index = cache, http, index

    def folder(self, package: Package, minor: str) -> Path:
        return self._cache.packages / package.key(minor)

    def fetch(self, file: Wheel, folder: Path, advance: Advance) -> Path:
        if path := local_path(file.url):
            advance(file.size or 0)
            return path
        self._http.download(file.url, folder / file.filename, file.sha256, advance)
        return folder / file.filename

    def ensure(self, package: Package, python: Path, advance: Advance) -> None:
        """`python` is the root of the Python to install it for."""
        target = self.folder(package, python.name)
        with self._cache.guard(f"package-{target.name}"):
            if target.exists():
                advance(package.file.size or 0)
                return
            with self._cache.scratch() as scratch:
                from_vcs = re.match(r"\w+\+", package.file.url)
                source = (
                    package.file.url if from_vcs else self.fetch(package.file, scratch, advance)
                )
                tree = self._unpack(source, python, scratch)
                seal(tree)
                share(tree, self._cache.objects)
                target.parent.mkdir(parents=True, exist_ok=True)
                tree.rename(target)

    def link(self, package: Package, minor: str, root: Path) -> None:
        folder = self.folder(package, minor)
        link_tree(folder / "site-packages", root / f"lib/python{minor}/site-packages")
        link_tree(folder / "prefix", root)

    def _unpack(self, source: Path | str, python: Path, scratch: Path) -> Path:
        tree = scratch / "tree"
        prefix, executable = tree / "prefix", python / "bin/python"
        run_uv(
            *("pip", "install", "--no-deps", "--link-mode=hardlink", "--no-installer-metadata"),
            *("--python", executable, "--prefix", prefix, source),
            cache=scratch / "uv",
            index=self._index,
            cancelled=self._http.closed,
        )
        # Kept apart from the prefix, since one wheel may serve several Pythons.
        (prefix / f"lib/python{python.name}/site-packages").rename(tree / "site-packages")
        (prefix / ".lock").unlink(missing_ok=True)
        # An environment lies at one path on the host and at another in a container.
        launcher = re.compile(rb"\A#!(/bin/sh\n'''exec'.*\n' '''|.*/bin/python[\d.]*)\n")
        for script in prefix.glob("bin/*"):
            if script.is_file() and script.stat().st_size < 1 << 20:
                text, count = launcher.subn(b"#!/usr/bin/env python\n", script.read_bytes())
                if count:
                    script.write_bytes(text)
        return tree
