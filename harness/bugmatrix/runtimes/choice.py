"""Which runtime a command gets."""

from bugmatrix.environments import Environments
from bugmatrix.errors import HostError, InputError
from bugmatrix.runtimes.bases import Bases
from bugmatrix.runtimes.containers import DockerRuntime
from bugmatrix.runtimes.engine import Engine
from bugmatrix.runtimes.images import Images
from bugmatrix.runtimes.local import LocalRuntime
from bugmatrix.runtimes.seam import Runtime
from bugmatrix.system.progress import Progress


def choose_runtime(
    name: str,
    environments: Environments,
    progress: Progress,
    base: str | None = None,
    self_contained: bool = False,
) -> Runtime:
    if self_contained and name == "local":
        raise InputError("--self-contained runs on images, so it cannot go with --runtime local.")
    if name == "local":
        return LocalRuntime(environments.cache)
    if name == "docker" or self_contained:
        return docker_runtime(environments, progress, base, self_contained)
    try:
        runtime = docker_runtime(environments, progress, base)
        runtime.images.bases.check()
    except HostError as failure:
        progress.note(f"Runtime: local. {failure}")
        return LocalRuntime(environments.cache)
    progress.note("Runtime: docker.")
    return runtime


def docker_runtime(
    environments: Environments, progress: Progress, base: str | None, self_contained: bool = False
) -> DockerRuntime:
    engine = Engine()
    images = Images(engine, Bases(engine, progress, base), environments.cache, progress)
    environments.trim_images = images.trim
    return DockerRuntime(engine, images, environments, self_contained)
