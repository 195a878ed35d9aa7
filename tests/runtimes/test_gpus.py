"""GPU handling with stand-ins for NVIDIA's tools, which prove the request and not the GPU."""

import json
import shutil
from pathlib import Path

import pytest

from bugmatrix.store import Store
from fakes.engine import fake_gpus

H100 = "NVIDIA H100, 9.0"
CUDA = """
import os
class Tensor:
    def cuda(self, index=0):
        {launch}
        return self
    mul = sum = lambda self, *args: self
    item = lambda self: 16
zeros = ones = lambda size: Tensor()
class cuda:
    device_count = lambda: len(os.environ["CUDA_VISIBLE_DEVICES"].split(","))
"""
TELLS = """
import json, os, time
start = time.time()
time.sleep(1)
print(json.dumps([os.environ["CUDA_VISIBLE_DEVICES"].split(","), start, time.time()]))
"""


def outputs(bugmatrix):
    cells = Store(bugmatrix.folder / "results").load().cells
    return {
        (c.record.repro, c.record.case): json.loads(run.stdout)
        for c in cells
        for run in c.record.observations
    }


@pytest.mark.docker
def test_the_hook_is_asked_for_exactly_the_gpus_that_a_cell_needs(bugmatrix, index, own_engine):
    env, uuids = fake_gpus(bugmatrix.folder, H100, H100, H100)
    index.add_torch("2.1.0", CUDA.format(launch="pass"))
    bugmatrix.repro("counts", TELLS, "gpus = [0, 1, 2, 4]")
    cells = bugmatrix.cells("-j1", env=env)
    assert [(cell["case"], cell["hardware"], cell["verdict"]) for cell in cells] == [
        ("gpus=0", "cpu", "ok"),
        ("gpus=1", "NVIDIA H100", "ok"),
        ("gpus=2", "NVIDIA H100", "ok"),
        ("gpus=4", "NVIDIA H100", "skip"),
    ]
    assert own_engine.hook_log.read_text().split() == [uuids[0], ",".join(uuids[:2])]
    assert outputs(bugmatrix)["counts", "gpus=0"][0] == [""]


@pytest.mark.docker
def test_an_engine_without_the_toolkit_gives_a_skip_or_fails_the_host(bugmatrix, index, own_engine):
    own_engine.stop()
    shutil.rmtree(own_engine.folder / "bin")
    own_engine.start()
    env, _ = fake_gpus(bugmatrix.folder, H100)
    index.add_torch("2.1.0", CUDA.format(launch="pass"))
    bugmatrix.repro("needs", "1 / 0", "gpus = 1")
    assert "device driver" in bugmatrix("run", "--require-gpu", code=3, env=env).stderr
    assert [cell["verdict"] for cell in bugmatrix.cells(env=env)] == ["skip"]
    checks = {
        check["check"]: check for check in bugmatrix.json("doctor", env=env, code=3)["checks"]
    }
    assert "Toolkit" in checks["GPU passthrough"]["fix"]


def test_two_cells_never_share_a_gpu(bugmatrix, index):
    env, _ = fake_gpus(bugmatrix.folder, H100, H100)
    index.add_torch("2.1.0", CUDA.format(launch="pass"))
    for name in "ab":
        bugmatrix.repro(name, TELLS, "gpus = [1, 2]")
    bugmatrix.repro("unsaid", TELLS + "device = 'cuda'")
    bugmatrix("run", "-j4", env=env)
    runs = list(outputs(bugmatrix).values())
    assert sorted(len(gpus) for gpus, _, _ in runs) == [1, 1, 1, 2, 2]
    overlaps = [(a, b) for a in runs for b in runs if a is not b and a[1] <= b[1] < a[2]]
    assert [pair for pair in overlaps if set(pair[0][0]) & set(pair[1][0])] == []


@pytest.mark.parametrize(
    ("version", "launch", "reason", "required"),
    [
        ("1.12.0", "pass", "no build for this GPU", 0),
        (
            "2.1.0",
            "raise RuntimeError('CUDA error: no kernel image is available')",
            "no kernel image",
            0,
        ),
        ("2.1.0", "raise RuntimeError('CUDA error: uncorrectable ECC error')", "ECC", 3),
    ],
)
def test_a_gpu_that_runs_no_kernel_never_gives_bug(
    bugmatrix, index, version, launch, reason, required
):
    env, _ = fake_gpus(bugmatrix.folder, H100)
    index.add_torch(version, CUDA.format(launch=launch))
    bugmatrix.repro("fails", "1 / 0", "gpus = 1")
    (cell,) = bugmatrix.cells(env=env)
    assert (cell["verdict"], cell["hardware"]) == ("skip", "NVIDIA H100")
    assert reason in cell["reason"]
    bugmatrix("run", "--require-gpu", code=required, env=env)


@pytest.mark.gpu
@pytest.mark.torch
@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("name", ["local", pytest.param("docker", marks=pytest.mark.docker)])
def test_the_gpu_repros_pass_on_a_real_gpu_with_the_latest_release(real_bugmatrix, name):
    repros = Path(__file__).parents[2] / "repros"
    scripts = [
        repros / f"{stem}.py"
        for stem in ("share_memory_cuda_model", "pin_cpu_storage", "cuda_queue_frees_references")
    ]
    real_bugmatrix.env.pop("BUGMATRIX_BASE")
    cells = real_bugmatrix.cells(*scripts, "--runtime", name, "--require-gpu")
    assert [cell["verdict"] for cell in cells] == ["ok"] * 3
    assert "cpu" not in {cell["hardware"] for cell in cells}


def test_a_script_that_looks_for_two_gpus_and_finds_one_is_not_ok(bugmatrix, index):
    env, _ = fake_gpus(bugmatrix.folder, H100)
    index.add_torch("2.1.0", CUDA.format(launch="pass"))
    bugmatrix.repro("asserts", "import torch\nassert torch.cuda.device_count() >= 2")
    bugmatrix.repro("guarded", "import torch\nif torch.cuda.device_count() > 1: 1 / 0")
    found = {
        cell["repro"]: (cell["verdict"], cell["ran"]["gpus"]) for cell in bugmatrix.cells(env=env)
    }
    one = ["NVIDIA H100"]
    assert (found["asserts"], found["guarded"]) == (("skip", one), ("skip", one))
