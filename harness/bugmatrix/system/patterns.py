"""Searching with patterns that users wrote, which may never finish."""

SECONDS = 3


class PatternTimeoutError(Exception):
    """Its argument is the pattern."""


def matches(pattern: str, text: str) -> bool:
    """Whether a Python regular expression is found in `text`, within `SECONDS`."""
    import regex  # reads what `re` reads, and can be given a time limit

    try:
        return regex.search(pattern, text, timeout=SECONDS, concurrent=True) is not None
    except TimeoutError:
        raise PatternTimeoutError(pattern) from None
