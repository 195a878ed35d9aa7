"""Disk operations that stay correct under `kill -9` and beside other runs."""

import fcntl
import hashlib
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def write_atomic(path: Path, content: str | bytes) -> None:
    """Readers see the old content or the new, never a part. Equal content is left alone."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_native_id()}.part")
    try:
        part.write_bytes(data)
        part.replace(path)
    except OSError as failure:
        part.unlink(missing_ok=True)
        raise OSError(failure.errno, failure.strerror, str(path)) from failure


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Hold a lock on a file or folder, and say whether it was had.

    The kernel drops it when its holder dies, so there are no stale locks. It also excludes other
    threads of this process.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # The kernel may refuse O_CREAT on another user's file in /tmp, though it can be read.
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
        with suppress(PermissionError):
            os.fchmod(descriptor, 0o644)  # whatever the umask
    try:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(descriptor, mode | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            held = False
        else:
            held = True
        yield held
    finally:
        os.close(descriptor)


def remove_tree(path: Path) -> None:
    """Remove a folder, though parts of it be read-only. A missing one is fine."""
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for folder, children, _ in os.walk(path):
            for child in (Path(folder, name) for name in children):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)


def file_sha256(path: Path | str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def walk_files(root: Path | str) -> Iterator[os.DirEntry[str]]:
    """Every file and symbolic link below `root`. Folders that vanish meanwhile are passed over."""
    try:
        with os.scandir(root) as listing:
            entries = list(listing)
    except FileNotFoundError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from walk_files(entry.path)
        else:
            yield entry
