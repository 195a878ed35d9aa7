"""What this machine has: processor, memory, GPUs and driver."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from bugmatrix.model import Gpu, Host


def detect_host() -> Host:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    gpus, driver, problem = _ask_driver()
    return Host(
        cpu=(model[1] if model else os.uname().machine) + _vector_width(),
        cores=len(os.sched_getaffinity(0)),
        memory=os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        gpus=gpus,
        driver=driver,
        gpu_problem=problem,
    )


def _vector_width() -> str:
    """Torch picks its kernels by this, and virtual machines hide it behind one model name."""
    flags = Path("/proc/cpuinfo").read_text().split()
    names = {"avx512f": "AVX-512", "avx2": "AVX2", "sve": "SVE"}
    return next((f" ({name})" for flag, name in names.items() if flag in flags), "")


def _ask_driver() -> tuple[tuple[Gpu, ...], str | None, str | None]:
    if not shutil.which("nvidia-smi"):
        return (), None, "nvidia-smi is not installed"
    problem = ""
    for last in (",compute_cap", ""):  # old drivers lack compute_cap
        query = f"--query-gpu=index,uuid,name,driver_version{last}"
        try:
            answer = subprocess.run(
                ["nvidia-smi", query, "--format=csv,noheader"],
                capture_output=True,
                text=True,
                timeout=60,
            )
        except (OSError, subprocess.TimeoutExpired) as failure:
            return (), None, f"nvidia-smi failed: {failure}"
        rows = [line.split(", ") for line in answer.stdout.splitlines()]
        rows = [row for row in rows if len(row) >= 4 and row[1].startswith("GPU-")]
        if answer.returncode == 0 and rows:
            gpus = tuple(Gpu(row[1], row[2], _capability(row[4:])) for row in _visible(rows))
            return gpus, rows[0][3], None if gpus else "CUDA_VISIBLE_DEVICES hides every GPU"
        problem = (answer.stdout + answer.stderr).strip().partition("\n")[0] or "no GPU"
    return (), None, f"nvidia-smi says: {problem}"


def _visible(rows: list[list[str]]) -> list[list[str]]:
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allowed is None:
        return rows
    names = [name.strip() for name in allowed.split(",") if name.strip()]
    return [row for row in rows if row[0] in names or row[1].startswith(tuple(names))]


def _capability(fields: list[str]) -> tuple[int, int] | None:
    found = re.fullmatch(r"(\d+)\.(\d+)", fields[0].strip()) if fields else None
    return (int(found[1]), int(found[2])) if found else None
