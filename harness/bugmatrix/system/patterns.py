"""Searching with patterns that users wrote, which may never finish."""

SECONDS = 3


class PatternTimeoutError(Exception):
    """Its argument is the pattern."""


def find(pattern: str, text: str) -> int | None:
    """Where a Python regular expression is first found in `text`, within `SECONDS`."""
    import regex  # reads what `re` reads, and can be given a time limit

    try:
        found = regex.search(pattern, text, timeout=SECONDS, concurrent=True)
    except TimeoutError:
        raise PatternTimeoutError(pattern) from None
    return found.start() if found else None
