"""Resolving a recipe to exact files, as they were a week after the release."""

import datetime
import os
import re
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from bugmatrix.catalog import Indexes
from bugmatrix.catalog.releases import best_wheel, glibc_minor
from bugmatrix.environments.recipe import Lock, Package, Recipe
from bugmatrix.environments.uv import run_uv
from bugmatrix.errors import BrokenError
from bugmatrix.model import Build, Wheel
from bugmatrix.system.text import without_credentials

# Built against one variant of torch, so they come from the same folder of PyTorch's index.
_FAMILY = ("torchvision", "torchaudio", "triton", "pytorch-triton")
_NEVER = "2100-01-01"


def resolve(recipe: Recipe, python: Path, indexes: Indexes, cache: Path, file: Path | None) -> Lock:
    """`file` is the subject's wheel on this disk, for a build that no index lists."""
    build = recipe.build
    assert build.wheel is not None
    requested = [
        requirement
        for requirement in map(Requirement, sorted({*build.packages, *recipe.dependencies}))
        if canonicalize_name(requirement.name) != build.subject  # never changes its version
    ]
    names = [requirement.name for requirement in requested]
    if recipe.wheels_only and (
        direct := [r.name for r in requested if r.url and str(r) in recipe.dependencies]
    ):
        raise BrokenError(
            f"fetched code may install from the index only, and {direct[0]} names a URL"
        )
    version = build.wheel.filename.split("-")[1]
    lines = [f"{build.subject} @ {file.as_uri()}" if file else f"{build.subject}=={version}"]
    lines += [*map(str, requested), *_companions(build, names, indexes)]
    options = ["--python", str(python), "--python-platform", _platform()]
    options += ["--only-binary", ":all:"] * (recipe.wheels_only and bool(recipe.dependencies))
    undated = [build.subject, *(r.name for r in requested if r.url)]
    for name in (build.subject, *_FAMILY) if build.links else ():
        if indexes.project(build.links or "", name):
            options += ["--find-links", f"{build.links}/{name}/"]
            undated.append(name)
    if build.links and build.channel != "release":  # its pins may be on no other index yet
        options += ["--index", build.links, "--index-strategy", "unsafe-best-match"]
        options += ["--prerelease", "allow"] * any(name in _FAMILY for name in names)

    # A package may be younger than the release, or on an index without dates. Each further try
    # frees more from the date: first the packages that were asked for, then all.
    tries = [_cutoff(build, undated)]
    if names and build.released:
        tries += [_cutoff(build, undated + names), []]
    while True:
        try:
            text = run_uv(
                *("pip", "compile", "-", "--format", "pylock.toml", *options, *tries.pop(0)),
                cache=cache,
                index=indexes.main_with_login,
                stdin="\n".join(lines),
            )
        except BrokenError:
            if not tries:
                raise
        else:
            entries = tomllib.loads(text).get("packages", [])
            return Lock(build.python, tuple(_package(entry, build) for entry in entries))


def _companions(build: Build, names: list[str], indexes: Indexes) -> list[str]:
    """Torch imports these without declaring them, and old releases fail on today's."""
    if "torch" not in (build.subject, *names):
        return []
    old = build.subject == "torch" and Version(build.version).release < (2, 3)
    return [
        name + (ceiling if old and name not in names else "")
        for name, ceiling in (("numpy", "<2"), ("setuptools", "<70"))
        if name != build.subject and indexes.has(name)
    ]


def _cutoff(build: Build, undated: list[str]) -> list[str]:
    if build.released is None:
        return []
    day = datetime.date.fromisoformat(build.released) + datetime.timedelta(days=7)
    exempt = (f"--exclude-newer-package={name}={_NEVER}" for name in dict.fromkeys(undated))
    return [f"--exclude-newer={day}T00:00:00Z", *exempt]


def _platform() -> str:
    minor = glibc_minor()
    known = minor if minor >= 31 else 28 if minor >= 28 else 17  # the ones that uv names
    return f"{os.uname().machine}-manylinux_2_{known}"


def _package(entry: dict[str, Any], build: Build) -> Package:
    name, version = entry["name"], entry.get("version", "0")
    wheels = {_filename(wheel): wheel for wheel in entry.get("wheels", [])}
    chosen = wheels.get(best_wheel(wheels, build.python) or "")
    source = chosen or entry.get("archive") or entry.get("sdist")
    uploaded = str((source or {}).get("upload-time", ""))
    if name == build.subject and build.wheel:
        return Package(name, version, build.wheel, "9999")
    if vcs := entry.get("vcs"):
        url = f"{vcs['type']}+{without_credentials(vcs['url'])}@{vcs['commit-id']}"
        url += f"#subdirectory={vcs['subdirectory']}" if "subdirectory" in vcs else ""
        return Package(name, version, Wheel(name, url))
    if source is None:
        raise BrokenError(f"{name} {version} has no file for Python {build.python}")
    url = without_credentials(source.get("url") or Path("/", source["path"]).as_uri())
    sha256 = source.get("hashes", {}).get("sha256")
    return Package(
        name, version, Wheel(_filename(source), url, sha256, source.get("size")), uploaded
    )


def _filename(file: dict[str, Any]) -> str:
    place = file.get("name") or file.get("path") or unquote(urlsplit(file["url"]).path)
    return re.sub(r".*/", "", place)
