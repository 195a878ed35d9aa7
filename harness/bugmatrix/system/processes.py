"""Running a tool so that another thread can call it off."""

import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from bugmatrix.errors import HostError


def run_tool(
    command: Sequence[str | Path],
    stdin: str,
    cancelled: threading.Event | None,
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=env,
        cwd="/",
        errors="replace",
        umask=0o022,
    ) as process:
        done = threading.Event()

        def watch() -> None:
            while cancelled and not done.wait(0.1):
                if cancelled.is_set():
                    process.kill()

        threading.Thread(target=watch, daemon=True).start()
        try:
            stdout, stderr = process.communicate(stdin)
        finally:
            done.set()
            process.kill()
    if cancelled and cancelled.is_set():
        raise HostError("The run was stopped.")
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
