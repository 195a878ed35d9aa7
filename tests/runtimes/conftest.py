import os
import shutil

import pytest

from fakes.command import need
from fakes.engine import PrivateEngine

BASE = "nvidia/cuda:12.1.1-base-ubuntu22.04"


@pytest.fixture
def empty_engine(bugmatrix):
    """An engine of the test's own, with no image and no network, which the command then uses."""
    need(os.getuid() == 0 and shutil.which("dockerd"), "root and dockerd, to start an engine")
    engine = PrivateEngine()
    engine.start()
    bugmatrix.env |= {"DOCKER_HOST": engine.url, "BUGMATRIX_RUNTIME": "docker"}
    del bugmatrix.env["BUGMATRIX_BASE"]
    yield engine
    engine.remove()


@pytest.fixture
def own_engine(empty_engine):
    """The same, with a small image under the name of NVIDIA's base for torch 2.1."""
    empty_engine.add_base(BASE)
    return empty_engine
