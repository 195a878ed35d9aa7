"""Measuring a command from outside."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

BUGMATRIX = (sys.executable, "-m", "bugmatrix")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    memory: int  # peak bytes of its largest process
    output: str


def cost(
    command: Sequence[object], folder: Path | None = None, env: Mapping[str, str] | None = None
) -> Cost:
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.monotonic()
        process = subprocess.Popen(
            words, cwd=folder, env=variables | dict(env or {}), stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.monotonic() - start, status
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{' '.join(words)} failed:\n{output.read()[-2000:]}{errors.read()[-2000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10, output.read())


def quickest(times: int, command: Sequence[object], *more: Path, **env: str) -> float:
    return min(cost(command, *more, env=env).seconds for _ in range(times))
