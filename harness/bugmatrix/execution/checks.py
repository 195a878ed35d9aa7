"""What a new worker must show before its cells count."""

from importlib.resources import files

from bugmatrix.errors import BrokenError, HostError
from bugmatrix.model import Job, Observation
from bugmatrix.runtimes import Worker
from bugmatrix.verdicts.signatures import plain

_NO_BUILD = (
    "no kernel image",
    "invalid device function",
    "not compiled with",
    "too old",
    "insufficient",
)


class ImportFailedError(BrokenError):
    def __init__(self, reason: str, worker: Worker) -> None:
        super().__init__(reason)
        self.worker = worker


class CellError(HostError):
    """The host failed one cell, in a way that need not stop its environment's others."""


class GpuError(CellError):
    """No kernel ran. It is `lasting` where the build is at fault, and not the GPU."""

    def __init__(self, reason: str, lasting: bool = False) -> None:
        super().__init__(reason)
        self.lasting = lasting


def check_import(worker: Worker) -> None:
    worker.import_subject()
    build, run = worker.place.environment.build, worker.import_observation
    if worker.description is None:
        if run.stopped or run.signal == "SIGKILL" or "MemoryError" in _why(run):
            raise HostError(
                f"{build.label}: importing {build.subject} ran out of time or memory. See --memory."
            )
        raise ImportFailedError(f"{build.subject} does not import: {_why(run)}", worker)
    if build.channel != "custom" and worker.description.differs_from(build.version):
        found = worker.description.version
        raise ImportFailedError(f"it says that it is {found}, not {build.version}", worker)


def check_kernel(worker: Worker) -> None:
    place = worker.place
    if place.environment.build.subject != "torch":
        return
    source = (files("bugmatrix") / "guest/kernel.py").read_text()
    run = worker.run(
        Job("kernel.py", {"kernel.py": source}, args=(str(len(place.gpus)),), timeout=600)
    )
    if run.exit_code != 0:
        why = _why(run)
        label = place.environment.build.label
        reason = f"{label} cannot run a kernel on the {place.gpus[0].name}: {why}"
        raise GpuError(reason, lasting=any(sign in why for sign in _NO_BUILD))


def _why(run: Observation) -> str:
    if run.exceptions:
        return plain(f"{run.exceptions[0].type}: {run.exceptions[0].message[:400]}")
    return (
        run.signal
        or run.stopped
        or plain(run.stderr.strip().rpartition("\n")[2])
        or f"exit {run.exit_code}"
    )
