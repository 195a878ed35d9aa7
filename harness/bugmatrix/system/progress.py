"""How long work tells of itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

Advance = Callable[[int], None]
Unit = Literal["bytes", "cells"]


class Progress:
    """Says nothing. The command line has subclasses for a terminal and for a log."""

    def note(self, text: str) -> None:
        """One line that stays."""

    def detail(self, text: str) -> None:
        """One line for a log, which a terminal's progress bar makes needless."""

    @contextmanager
    def task(self, title: str, total: int, unit: Unit) -> Iterator[Advance]:
        yield lambda amount: None
