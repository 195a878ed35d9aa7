"""Base images: NVIDIA's for a CUDA version, or one made from Debian's packages."""

import os
import shutil
import subprocess

from packaging.version import Version

from bugmatrix.errors import HostError
from bugmatrix.runtimes.engine import LABEL, Engine
from bugmatrix.system.cache import Cache
from bugmatrix.system.progress import Progress

DEBIAN = "bugmatrix-base:debian"
# NVIDIA deletes old tags. These are the ones that it keeps.
_TAGS = ("11.7.1", "11.8.0", "12.1.1", "12.4.1", "12.6.3", "12.8.1", "12.9.1", "13.2.1")
_ADVICE = "Make a base from Debian's packages with `bugmatrix base`, or name one with --base."


def nvidia_base(cuda: str | None) -> str:
    """The nearest tag that is kept, of the same major version where there is one."""
    major, minor = Version(cuda or "12.8").release[:2]

    def distance(tag: str) -> tuple[int, int]:
        other = Version(tag)
        return abs(other.major - major), abs((other.major - major) * 100 + other.minor - minor)

    repository = os.environ.get("BUGMATRIX_CUDA_REPOSITORY", "nvidia/cuda")
    return f"{repository}:{min(_TAGS, key=distance)}-base-ubuntu22.04"


class Bases:
    def __init__(self, engine: Engine, progress: Progress, named: str | None) -> None:
        self._engine, self._progress, self.named = engine, progress, named
        self._no_registry: HostError | None = None

    def check(self) -> str:
        """Some base that can be had, or `HostError`. It pulls only if the engine has none."""
        return (None if self.named else self._any_at_hand()) or self.ensure(None)

    def _any_at_hand(self) -> str | None:
        names = [DEBIAN, *map(nvidia_base, reversed(_TAGS))]
        return next((name for name in names if self._engine.image(name)), None)

    def ensure(self, cuda: str | None) -> str:
        """The name of the base for this CUDA version, once the engine has it."""
        name = self.named or nvidia_base(cuda)
        if self._engine.image(name):
            return name
        if name == DEBIAN:
            raise HostError(f"There is no image {DEBIAN}. Make it with `bugmatrix base`.")
        # A wheel takes nothing from the base but the system, so any base that is at hand will do.
        substitute = None if self.named else self._any_at_hand()
        if self._no_registry is None:
            try:
                self._pull(name)
            except HostError as failure:
                self._no_registry = failure
                if substitute:
                    self._progress.note(f"{name} cannot be pulled, so the base is {substitute}.")
            else:
                return name
        if substitute:
            return substitute
        raise HostError(f"{str(self._no_registry).rstrip('.')}. {_ADVICE}")

    def _pull(self, name: str) -> None:
        with self._engine.asking(f"Cannot pull {name}"):
            steps = self._engine.api.pull(name, stream=True, decode=True)
            self._progress.note(f"Pulling {name}.")
            for step in steps:
                if "error" in step:
                    raise HostError(f"Cannot pull {name}: {step['error']}")


def make_debian_base(engine: Engine, cache: Cache, mirror: str | None = None) -> str:
    if not shutil.which("mmdebstrap"):
        raise HostError("This needs mmdebstrap. Install it with `apt-get install mmdebstrap`.")
    with cache.scratch() as scratch:
        archive = scratch / "base.tar"
        command = ["mmdebstrap", "--variant=apt", "--include=ca-certificates,g++,libgomp1"]
        command += ["bookworm", str(archive), *([mirror] if mirror else [])]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if line.startswith("E:")]
            raise HostError(f"mmdebstrap failed: {' '.join(errors[:3]) or done.stderr[-300:]}")
        repository, tag = DEBIAN.split(":")
        with engine.asking(f"Cannot import {DEBIAN}"):
            changes = [f"LABEL {LABEL}.base=debian"]
            answer = engine.api.import_image_from_file(str(archive), repository, tag, changes)
    if not engine.image(DEBIAN):
        raise HostError(f"Cannot import {DEBIAN}: {answer}")
    return DEBIAN
