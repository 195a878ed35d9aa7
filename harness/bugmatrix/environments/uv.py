"""The one door to uv."""

import os
import re
import threading
from pathlib import Path

from bugmatrix.errors import BrokenError, HostError
from bugmatrix.system.processes import run_tool
from bugmatrix.system.text import without_credentials

# What uv says when the package is at fault. Any other failure may pass, and is never stored.
_LASTING = re.compile(
    r"No solution found|Failed to build|build backend returned an error|wheel is invalid"
    r"|invalid package format|Failed to (extract|unzip|read from zip)|is incompatible"
)
_PASSING = re.compile(
    r"No space left|Disk quota|Failed to (fetch|download `)|[Rr]equest failed|error sending request"
    r"|could not be queried|HTTP status|timed out|Too many open files|Cannot allocate"
)


_FINDING = threading.Lock()


def _binary() -> str:
    import uv

    with _FINDING:  # it asks sysconfig, whose first use is not safe among threads
        return uv.find_uv_bin()


def run_uv(
    *arguments: str | Path,
    cache: Path,
    index: str,
    stdin: str = "",
    cancelled: threading.Event | None = None,
) -> str:
    """Gives uv's output. The index goes in a variable, so that `ps` does not show its password."""
    kept = ("UV_HTTP_", "UV_PYTHON_INSTALL_MIRROR")
    env = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(kept) or not name.startswith(("UV_", "PYTHON", "VIRTUAL_ENV", "CONDA_"))
    }
    env |= {"UV_DEFAULT_INDEX": index, "UV_CACHE_DIR": str(cache), "UV_SYSTEM_CERTS": "1"}
    command = [_binary(), "--no-config", "--quiet", "--color=never", *arguments]
    done = run_tool(command, stdin, cancelled, env)
    if done.returncode == 0:
        return done.stdout
    said = without_credentials(" ".join(re.sub("[×╰─▶├│]", " ", done.stderr).split()))
    if _LASTING.search(said) and not _PASSING.search(said):
        raise BrokenError(said.removeprefix("error: ")[:700])
    raise HostError(f"uv failed: {said[:700] or f'exit code {done.returncode}'}")
