import subprocess
import sys

import pytest

from bugmatrix.catalog import Catalog, Indexes
from bugmatrix.errors import InputError
from bugmatrix.inputs.versions import parse_spec
from bugmatrix.model import Gpu, Host
from bugmatrix.system.cache import Cache
from bugmatrix.system.http import Http
from bugmatrix.system.progress import Progress
from fakes.wheels import torch_wheel, wheel

H100, A100, V100 = (
    Gpu("GPU-0", *m) for m in [("H100", (9, 0)), ("A100", (8, 0)), ("V100", (7, 0))]
)


@pytest.fixture
def builds(index, tmp_path):
    variants = {
        "1.12.0": ["cpu", "cu113", "cu116"],
        "2.1.2": ["cpu", "cu118", "cu121"],
        "2.11.0": ["cpu", "cu126", "cu130"],
    }
    for version, names in variants.items():
        index.add_torch(version)
        for name in names:
            index.add_torch(f"{version}+{name}", folder=name)

    def choose(spec, *gpus, driver="580.65", pytorch=index.pytorch):
        http, host = Http(), Host("cpu", 2, 1 << 30, gpus, driver)
        indexes = Indexes(index.url, pytorch, http, Cache(tmp_path), Progress())
        return Catalog(indexes, host, http, Progress()).builds(parse_spec(spec))

    return choose


def labels(builds):
    return [build.label for build in builds]


@pytest.mark.parametrize(
    ("version", "gpus", "driver", "label"),
    [
        ("2.1.2", [], None, "2.1.2+cpu"),
        ("2.1.2", [A100], "580.65", "2.1.2"),
        ("2.1.2", [A100], "470.82", "2.1.2+cu118"),
        ("1.12.0", [A100], "580.65", "1.12.0+cu116"),
        ("2.11.0", [V100], "580.65", "2.11.0+cu126"),
    ],
)
def test_the_variant_fits_the_gpu_and_the_driver(builds, version, gpus, driver, label):
    (build,) = builds(version, *gpus, driver=driver)
    assert (build.label, build.no_gpu) == (label, None)


def test_a_version_with_no_build_for_the_gpu_says_so(builds):
    assert "no kernels for the H100 (sm_90)" in builds("1.12.0", H100)[0].no_gpu


def test_wheels_come_from_pypi_where_pytorchs_index_does_not_answer(builds, monkeypatch):
    monkeypatch.setattr("bugmatrix.system.http._PAUSES", ())
    assert labels(builds("1.12.*,latest", pytorch="http://127.0.0.1:1")) == ["1.12.0", "2.11.0"]


def test_a_missing_variant_names_those_that_exist(builds):
    with pytest.raises(InputError, match=r"no variant cu113\. It has: pypi, cpu"):
        builds("2.1.2+cu113")


def test_rc_and_nightly_are_the_newest_of_their_indexes(builds, index):
    index.add_torch("2.11.0+cpu", folder="test/cpu")
    assert builds("rc") == []  # it has been released
    index.add_torch("2.12.0+cpu", folder="test/cpu")
    for day in ("20260101", "20260102"):
        index.add_torch(f"2.13.0.dev{day}+cpu", folder="nightly/cpu")
    assert labels(builds("nightly,rc")) == ["2.12.0+cpu-rc", "2.13.0.dev20260102+cpu"]


def test_a_variant_installs_with_its_own_torchvision(bugmatrix, index):
    index.add_torch("2.1.2")
    index.add_torch("2.1.2+cpu", folder="cpu")
    for version, folder in (("0.16.2", None), ("0.16.2+cpu", "cpu")):
        index.add(wheel("torchvision", version, requires=["torch==2.1.2"]), folder=folder)
    bugmatrix.repro("a", "import torchvision\nassert torchvision.__version__ == '0.16.2+cpu'")
    (cell,) = bugmatrix.cells(env={"BUGMATRIX_TORCH_INDEX": index.pytorch})
    assert (cell["version"], cell["verdict"], cell["ran"]["variant"]) == ("2.1.2", "ok", "cpu")


def test_a_wheel_is_named_by_its_path_or_its_url(bugmatrix, index):
    name, body = torch_wheel("0.4.1", "old = True")
    (bugmatrix.folder / name).write_bytes(body)
    index.add_torch("0.3.1", folder="archive")
    url = f"{index.pytorch}/archive/torch/torch-0.3.1-py3-none-any.whl"
    entries = f"[{{wheel: {name}, name: mine}}, {{wheel: '{url}', name: theirs}}]"
    bugmatrix.write("matrix.yaml", f"versions: {entries}")
    bugmatrix.repro("a", "import torch\nassert not hasattr(torch, 'old')")
    found = {cell["build"]: (cell["version"], cell["verdict"]) for cell in bugmatrix.cells()}
    assert found == {"mine": ("0.4.1", "bug"), "theirs": ("0.3.1", "ok")}


def test_an_interpreter_runs_as_it_is_and_again_once_it_is_rebuilt(bugmatrix, index):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", bugmatrix.folder / "v"], check=True
    )
    source = next(bugmatrix.folder.glob("v/lib/*/site-packages")) / "torch/__init__.py"
    bugmatrix.write(source, "__version__ = '2.9.0a0+git1234'\nfixed = False")
    bugmatrix.write("matrix.yaml", "versions: [{name: mine, interpreter: v/bin/python}]")
    bugmatrix.repro("a", "import torch\nassert torch.fixed")
    assert [(cell["build"], cell["verdict"]) for cell in bugmatrix.cells()] == [("mine", "bug")]
    bugmatrix.write(source, "__version__ = '2.9.0a0+git1234'\nfixed = True")
    assert [cell["verdict"] for cell in bugmatrix.cells()] == ["ok"]
    assert index.requests == []


def test_versions_lists_dates_pythons_and_variants(bugmatrix, index):
    for python in ("37-cp37m", "38-cp38"):
        index.add_torch("1.4.0", date="2020-01-15", tag=f"cp{python}-manylinux1_x86_64")
    (listed,) = bugmatrix.json("versions")["versions"]
    assert (listed["date"], listed["pythons"]) == ("2020-01-15", ["3.7", "3.8"])
    assert "pypi (CUDA 10.1)  pypi, Python 3.8" in bugmatrix("versions").stdout
