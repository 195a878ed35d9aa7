"""Failures that end in one message for a person. Each class carries its exit code."""

from collections.abc import Iterable


class BugmatrixError(Exception):
    exit_code = 3


class InputError(BugmatrixError):
    """Bad usage or input. The message names the file, the place and the cause."""

    exit_code = 2


class HostError(BugmatrixError):
    """The engine, an index or the disk failed. It says nothing of torch, so it is never stored."""


class BrokenError(BugmatrixError):
    """This build can never be installed or imported here. It is stored as `broken`."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about `word`, or nothing if no known word is near."""
    import difflib

    near = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {near[0]}?" if near else ""


def describe(failure: Exception) -> str:
    """One sentence, also for the system's own errors, such as a full disk."""
    if not isinstance(failure, OSError) or not failure.strerror:
        return str(failure)
    return (
        f"{failure.strerror}: {failure.filename}." if failure.filename else f"{failure.strerror}."
    )
