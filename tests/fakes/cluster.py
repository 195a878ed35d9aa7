"""A real Ray cluster on this machine, whose nodes each have a cache of their own."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bugmatrix.system.cache import Cache

_LOOPBACK = "127.0.0.2"  # Ray would swap 127.0.0.1 for the machine's outer address


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RayCluster:
    def __init__(self, env, pythons):
        self.folder = Path(tempfile.mkdtemp(prefix="ray-"))  # a socket's path must be short
        self.port, self.caches = _free_port(), {}
        self.address = f"{_LOOPBACK}:{self.port}"
        self.env = {
            "RAY_AUTH_MODE": "disabled",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_health_check_period_ms": "1000",
        }
        self._env, self._pythons, self._nodes = env | self.env, pythons, {}
        head = ["--head", f"--port={self.port}", "--include-dashboard=false"]
        self._start("head", [*head, "--num-cpus=0", f"--temp-dir={self.folder}"], {})

    def add(self, name, env=None, gpus=0):
        cache = self.caches[name] = Cache(self.folder / name)
        cache.root.mkdir(parents=True)
        cache.pythons.symlink_to(self._pythons)
        own = {"BUGMATRIX_CACHE": str(self.folder / name)} | (env or {})
        self._start(name, [f"--address={self.address}", "--num-cpus=1", f"--num-gpus={gpus}"], own)

    def _start(self, name, words, env):
        log = self.folder / f"{name}.log"
        command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", *words]
        command += [f"--node-ip-address={_LOOPBACK}", "--object-store-memory=80000000"]
        command += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        with log.open("w") as file:
            self._nodes[name] = subprocess.Popen(
                command,
                env=self._env | env | {"NODE_OF_TEST": f"{self.folder}/{name}"},
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        while "--block" not in log.read_text():
            assert self._nodes[name].poll() is None, log.read_text()
            time.sleep(0.1)

    def kill(self, name):
        """As a power cut would: every process of the node at once."""
        mark = f"NODE_OF_TEST={self.folder}/{name}\0".encode()
        process = self._nodes.pop(name)
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if mark in path.read_bytes():
                    os.kill(int(path.parent.name), signal.SIGKILL)
        process.wait()

    def close(self):
        for name in reversed(list(self._nodes)):
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)
