"""Starts a script under whichever distributed launcher this torch has: launch.py NPROC SCRIPT..."""

import importlib.util
import os
import socket
import sys


def _has(module: str) -> bool:
    package = importlib.util.find_spec("torch")
    folder = os.path.dirname((package and package.origin) or "")
    return os.path.exists("%s/distributed/%s.py" % (folder, module))


def main() -> None:
    if _has("run"):
        launcher = ["torch.distributed.run"]
    elif _has("launch"):
        launcher = ["torch.distributed.launch", "--use_env"]
    else:
        print("this torch has no distributed launcher", file=sys.stderr)
        sys.exit(125)
    with socket.socket() as probe:  # cells may share the host's network
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--nproc_per_node=" + sys.argv[1], "--master_port=%d" % port]
    os.execv(sys.executable, [sys.executable, "-m", *launcher, *options, *sys.argv[2:]])


if __name__ == "__main__":
    del sys.path[0]
    main()
