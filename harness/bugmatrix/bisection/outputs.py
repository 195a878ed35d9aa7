"""Which builds print the same thing, once what varies from run to run is set aside."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile

from msgspec import Struct

from bugmatrix.bisection.printed import VALUE, Number, Row, Value, read_rows

TOLERANCE = 1e-4
Words = tuple[str, ...]
Rows = tuple[Row, ...]
_read = lru_cache(maxsize=1024)(read_rows)


class _Blank(Struct, frozen=True):
    """A line whose middle is different words on each run."""

    start: Words
    end: Words
    place: int | None  # for a line with too few steady words to be known by them

    def covers(self, row: Row, place: int) -> bool:
        words = row.words
        return (
            self.place in (None, place)
            and len(words) > len(self.start) + len(self.end)
            and words[: len(self.start)] == self.start
            and words[len(words) - len(self.end) :] == self.end
        )

    def fill(self, row: Row) -> Row:
        before, after = self.start.count(VALUE), self.end.count(VALUE)
        values = row.values[:before] + row.values[len(row.values) - after :]
        return Row((*self.start, "<varies>", *self.end), values)


def group_outputs(
    outputs: Mapping[int, Sequence[str]], tolerance: float = TOLERANCE
) -> dict[int, int]:
    """For each stop, given the text of each of its runs, the first stop that prints the same.

    What differs between two runs of any one build is ignored for all of them.
    """
    runs = {
        stop: [_read(text) for text in dict.fromkeys(outputs[stop])] for stop in sorted(outputs)
    }
    runs = _without_stray_lines(_without_varying_words(runs))
    varying = {key for each in runs.values() for key in _varying_values(each, tolerance)}
    groups: dict[int, int] = {}
    for stop, each in runs.items():
        alike = (
            first
            for first in reversed(groups.values())
            if any(_same(one, other, varying, tolerance) for one in each for other in runs[first])
        )
        groups[stop] = next(alike, stop)
    return groups


def first_difference(runs: Sequence[str], other: str) -> int:
    """The first line that is the same on all runs, and reads differently in `other`."""
    columns = zip(other.splitlines(), *(text.splitlines() for text in runs), strict=False)
    place = -1
    for place, (theirs, own, *again) in enumerate(columns):
        if theirs != own and set(again) <= {own} and read_rows(theirs) != read_rows(own):
            return place
    return place + 1


def _without_varying_words(runs: dict[int, list[Rows]]) -> dict[int, list[Rows]]:
    if any(_shuffled(each) for each in runs.values()):
        runs = {stop: [_sorted(rows) for rows in each] for stop, each in runs.items()}
    found = dict.fromkeys(blank for each in runs.values() for blank in _blanks(each))
    blanks = sorted(found, key=lambda blank: len(blank.start) + len(blank.end))

    def filled(rows: Rows) -> Rows:
        return tuple(
            next((blank.fill(row) for blank in blanks if blank.covers(row, place)), row)
            for place, row in enumerate(rows)
        )

    return {stop: [filled(rows) for rows in each] for stop, each in runs.items()}


def _shuffled(runs: list[Rows]) -> bool:
    """Threads and processes print their lines in any order."""
    return any(rows != runs[0] and Counter(rows) == Counter(runs[0]) for rows in runs[1:])


def _sorted(rows: Rows) -> Rows:
    def key(row: Row) -> tuple[Words, list[float]]:
        return row.words, [number.value for value in row.values for number in value.numbers]

    return tuple(sorted(rows, key=key))


def _blanks(runs: list[Rows]) -> Iterator[_Blank]:
    if len({len(rows) for rows in runs}) != 1:
        return
    for place, rows in enumerate(zip(*runs, strict=True)):
        lines = [row.words for row in rows]
        if len(set(lines)) > 1:
            start = _shared_start([words[:-1] for words in lines])
            end = _shared_start([words[: len(start) : -1] for words in lines])[::-1]
            named = any(word.isalpha() for word in start)
            yield _Blank(start, end, None if named else place)


def _shared_start(lines: Iterable[Words]) -> Words:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*lines, strict=False))
    return tuple(column[0] for column in columns)


def _without_stray_lines(runs: dict[int, list[Rows]]) -> dict[int, list[Rows]]:
    """Drop the lines that one build prints more often on some runs than on others."""
    stray: set[Words] = set()
    for each in runs.values():
        first, *others = (Counter(row.words for row in rows) for rows in each)
        stray.update(words for other in others for words in (first - other) + (other - first))
    return {
        stop: [tuple(row for row in rows if row.words not in stray) for rows in each]
        for stop, each in runs.items()
    }


_Key = tuple[Words, int, int]


def _values(rows: Rows) -> dict[_Key, Value]:
    """Each value by its line's words, that line's count so far, and its place in the line."""
    seen: Counter[Words] = Counter()
    values = {}
    for row in rows:
        seen[row.words] += 1
        for place, value in enumerate(row.values):
            values[row.words, seen[row.words], place] = value
    return values


def _varying_values(runs: list[Rows], tolerance: float) -> Iterator[_Key]:
    first, *others = map(_values, runs)
    for other in others:
        for key in first.keys() & other.keys():
            if not _close(first[key], other[key], tolerance):
                yield key


def _same(one: Rows, other: Rows, varying: set[_Key], tolerance: float) -> bool:
    if [row.words for row in one] != [row.words for row in other]:
        return False
    theirs = _values(other)
    return all(
        # A random number that turns into nan is a change all the same.
        _finite(value) == _finite(theirs[key])
        if key in varying
        else _close(value, theirs[key], tolerance)
        for key, value in _values(one).items()
    )


def _finite(value: Value) -> bool:
    return all(math.isfinite(number.value) for number in value.numbers)


def _close(one: Value, other: Value, tolerance: float) -> bool:
    ours, theirs = one.numbers, other.numbers
    if one.elided != other.elided or (one.elided and len(ours) != len(theirs)):
        ours, theirs = ours[:2] + ours[-2:], theirs[:2] + theirs[-2:]
    elif one.rows != other.rows:
        return False
    return len(ours) == len(theirs) and all(
        _near(a, b, tolerance, in_array=one.rows > 0) for a, b in zip(ours, theirs, strict=True)
    )


def _near(one: Number, other: Number, tolerance: float, *, in_array: bool) -> bool:
    a, b = one.value, other.value
    if not (math.isfinite(a) and math.isfinite(b)):
        return a == b or (math.isnan(a) and math.isnan(b))
    if one.decimals is None and other.decimals is None:
        return a == b
    slack = tolerance / 100
    decimals = min(one.decimals or 0, other.decimals or 0)
    last_place = 1.001 * 10.0 ** -max(decimals, 0)
    if one.decimals != other.decimals and decimals >= (2 if in_array else 3):
        slack = max(slack, last_place / 2)  # one is the other, rounded
    elif tolerance and decimals >= 4 and abs(a) >= 100 * last_place:
        slack = max(slack, last_place)  # nearly equal numbers may round apart
    return math.isclose(a, b, rel_tol=tolerance, abs_tol=slack)
