"""Finding the files beside a script that it uses.

A script may lie in a home folder, so its whole folder is never given to it: only the modules that
it imports and the paths that its code or header names.
"""

import glob
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from bugmatrix.errors import InputError
from bugmatrix.inputs.code import imported_modules, path_patterns
from bugmatrix.model import File, Header
from bugmatrix.system.files import file_sha256, walk_files

MAX_FILES = 5000
MAX_MODULE_BYTES = 1 << 20


def find_siblings(name: str, source: str, header: Header, folder: Path) -> tuple[File, ...]:
    found: dict[str, Path] = {}
    for pattern in header.files:
        if not (paths := list(_expand(folder, [pattern]))):
            raise InputError(
                f"{folder / name}.py: files names {pattern!r}, but nothing matches it."
            )
        found |= {str(path.relative_to(folder)): path for path in paths}
    unread = [source, *map(module_text, found.values())]
    named = {glob.escape(argument.rpartition("=")[2]) for argument in header.args}
    while unread:
        code = unread.pop()
        # A neighbour called torch.py is another repro, and must not stand in for torch.
        modules = imported_modules(code) - {"torch", name}
        packages = [module for module in modules if glob.glob(f"{module}/*.py", root_dir=folder)]
        patterns = [*(f"{module}.py" for module in modules), *packages]
        for path in _expand(folder, [*patterns, *(path_patterns(code) | named) - {"torch"}]):
            relative = str(path.relative_to(folder))
            if relative not in found and relative not in (f"{name}.py", "torch.py"):
                found[relative] = path
                unread.append(module_text(path))
            if len(found) > MAX_FILES:
                raise InputError(
                    f"{folder / name}.py: it names more than {MAX_FILES} files beside it, such as "
                    f"{relative}. Move it to a folder that holds only what it needs."
                )
        named = set()
    try:
        return tuple(File(key, file_sha256(found[key]), str(found[key])) for key in sorted(found))
    except OSError as failure:
        raise InputError(f"{failure.filename}: {failure.strerror}.") from None


def module_text(path: Path) -> str:
    if path.suffix != ".py" or path.stat().st_size > MAX_MODULE_BYTES:
        return ""
    return path.read_text("utf-8-sig", errors="replace")


def _expand(folder: Path, patterns: Iterable[str]) -> Iterator[Path]:
    for pattern in patterns:
        parts = PurePosixPath(pattern).parts
        if not parts or parts[0] == "/" or "\0" in pattern or any(p[0] == "." for p in parts):
            continue
        for match in glob.glob(pattern, root_dir=folder, recursive=True):
            path = folder / match
            if os.path.isfile(path):
                yield path
            elif os.path.isdir(path):
                below = (Path(entry.path) for entry in walk_files(path) if entry.is_file())
                wanted = (
                    file
                    for file in below
                    if not any(
                        p[0] == "." or p == "__pycache__" for p in file.relative_to(path).parts
                    )
                )
                yield from itertools.islice(wanted, MAX_FILES + 1)
