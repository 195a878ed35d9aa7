"""Starts bugmatrix's watch in each Python process of a cell. Outside a cell it does nothing.

Cached environments hold a copy of this file, so it does no more than find the rest.
"""

import os
import sys


def _settings() -> "dict[str, str]":
    """The cell's variables. A script may start a child without them, so ancestors are asked too."""
    settings, process = dict(os.environ), "self"
    try:
        while "BUGMATRIX_GUEST" not in settings:
            with open("/proc/%s/stat" % process, "rb") as file:
                process = file.read().rpartition(b")")[2].split()[1].decode()
            with open("/proc/%s/environ" % process, "rb") as file:
                pairs = (os.fsdecode(pair).partition("=") for pair in file.read().split(b"\0"))
                settings = {name: value for name, _, value in pairs}
    except OSError:
        return {}
    return settings


def _run(path: str, **names: object) -> None:
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec")
    exec(code, dict(names, __name__="bugmatrix_guest", __file__=path))


def _start() -> None:
    settings = _settings()
    if not settings:
        return
    _run(settings["BUGMATRIX_GUEST"] + "/watch.py", SETTINGS=settings)
    if settings.get("BUGMATRIX_STARTUP"):
        _run(settings["BUGMATRIX_STARTUP"])
    # A user's interpreter reaches this file through PYTHONPATH, and may have one of its own.
    for folder in sys.path:
        other = os.path.join(folder, "sitecustomize.py")
        if folder and other != __file__ and "/guest/startup/" in __file__ and os.path.isfile(other):
            _run(other)
            break


_start()
