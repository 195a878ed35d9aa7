"""What a script printed, reduced to words and numbers, without what differs for no reason."""

import re
from collections.abc import Iterator

from msgspec import Struct

from bugmatrix.system.text import printable

VALUE = "<#>"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_UNIT = r"(?:[nuµm]?s|m?secs?|(?:nano|micro|milli)?seconds?|mins?|minutes?|\w+/s|s/\w+)"
_CLOCK = r"(?:time\w*|took|elapsed|duration|latency|\w+_(?:time|ms|s|secs?|seconds))"
_DAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \w{3} +\d+"

_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        # Warnings and logs name the line that they came from.
        (r"^\S+:\d+: (\w*Warning: )", r"\1"),
        (r" ?\(Triggered internally at [^)]*\)", ""),
        (r"^(?:\[rank\d+\]: ?)?\[?[IWEFV](?:\d{3,4} [\d:.]+)?(?: \d+)? \S+:\d+\] ?", ""),
        (r'File "[^"]+", line \d+', "<place>"),
        (r"(?<![\w.])[\w./-]{1,300}\.(?:py|cpp|cc|cu|h):\d+", "<place>"),
        (r"(?<!\S)\S{0,300}/site-packages/", ""),
        (r"(?<![\w.])/(?:tmp|var/tmp|dev/shm|proc)/[^\s'\",)]*", "<path>"),
        # Addresses and other ids.
        (r"\b0x[0-9a-fA-F]{6,}\b", "<address>"),
        (r"(?<![\d.])(?:9\d{13}|1[2-4]\d{13}|2[0-8]\d{13})(?![\d.])", "<address>"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<id>"),
        (r"(?i)\b(pid|tid)(\W{1,3})\d+", r"\1\2<id>"),
        (r"(?i)\b((?:git|commit)[\w ]{0,12}\W{1,3})[0-9a-f]{7,40}\b", r"\1<id>"),
        # Times.
        (rf"(?:\b\d{{4}}-\d\d-\d\d[ T]?|{_DAY} )?\b\d\d?:\d\d:\d\d(?:[.,]\d+)?", "<time>"),
        (r"\b20\d\d-\d\d-\d\d\b|\b[12]\d{9}\.\d+\b|\[\d\d:\d\d<[^\]]*\]", "<time>"),
        (rf"(?<![\w.]){_NUMBER} ?{_UNIT}(?![\w/])", "<time>"),
        (rf"(?i)\b({_CLOCK}(?: taken| \(\w+\))?[ :=]{{1,4}})\d+\.\d+(?:e-\d+)?", r"\1<time>"),
        # Scripts print the versions that they run on.
        (r"(?<![\d.])\d+\.\d+\.\d+(?!\.\d)(?:[a-z.]+\d+)*(?:\+[\w.]+)?", "<version>"),
        (r"(?i)(version[ _:=]{1,5}|\b(?:cuda|python)[:=]? )(?:\d+\.\d+|None)\b", r"\1<version>"),
        # How tensors and arrays are dressed.
        (r"^(?:Parameter|Variable) containing:\n|^\[torch\.[\w.]+ of size [^\]]*\]$", ""),
        (r"(?:Parameter|Variable) containing:\n", ""),
        (r",\s*(?:grad_fn=<[^>]*>+|requires_grad=True|device='cpu')", ""),
        (r",\s*dtype=(?:torch\.)?(?:float32|int64|uint8|bool)\b", ""),
        (r",\s*(dtype=|device=|size=|nnz=|layout=|values=)", r", \1"),
        (r"\b(\w+Backward)\d+\b", r"\1"),
        (r"\b(?:np|numpy)\.(?:float|u?int)\d+\(([^()]*)\)", r"\1"),
        (r"\bnp\.(True|False)_", r"\1"),
        (r"\btorch\.Size\(\[([^\]]*)\]\)", r"[\1]"),
        (r"\b(?:tensor|array)\(([^()=]*)\)", r"\1"),
    )
]
_WARNING = re.compile(r"^(\S+:\d+: \w*Warning: .*(?:\n(?!  \S|\S+:\d+: ).*){0,20}?)\n  \S.*", re.M)
_ELEMENT = rf"{_NUMBER}|[-+]?(?:nan|inf)|True|False"
_ARRAY = re.compile(r"\[(?:[\[\]\s,\d.eE+-]|nan|inf|True|False)*+")
_PIECE = re.compile(rf"\.\.\.|{_ELEMENT}|[\[\]]")
_TOKEN = re.compile(
    rf"((?<![\w.])(?:{_NUMBER}|[-+]?(?:nan|inf))(?![^\W\d]{{1,3}}\d|\w{{4}}))|\w+|\S"
)


class Number(Struct, frozen=True):
    value: float
    decimals: int | None  # the last place that was printed; None for a whole number


class Value(Struct, frozen=True):
    """One printed number, or a whole array of them."""

    numbers: tuple[Number, ...]
    rows: int = 0  # how many brackets open in it; 0 for a lone number
    elided: bool = False  # its middle was left out, as "..."


class Row(Struct, frozen=True):
    """A line of output. Each `VALUE` among its words stands for one of its values."""

    words: tuple[str, ...]
    values: tuple[Value, ...] = ()


def read_rows(text: str) -> tuple[Row, ...]:
    # A progress bar redraws its line; only the last drawing is on the screen.
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    text = _WARNING.sub(r"\1", printable(text))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    rows, words, values = [], [], []
    for token in (*_tokens(text), "\n"):
        if isinstance(token, Value):
            words.append(VALUE)
            values.append(token)
        elif token != "\n":
            words.append(token)
        elif words:
            rows.append(Row(tuple(words), tuple(values)))
            words, values = [], []
    return tuple(rows)


def _tokens(text: str) -> Iterator[str | Value]:
    place = 0
    while found := _ARRAY.search(text, place):
        yield from _words(text[place : found.start()])
        place = found.start()
        for start, end in _balanced(found.group()):
            yield from _words(text[place : found.start() + start])
            yield _array(found.group()[start:end])
            place = found.start() + end
        yield from _words(text[place : found.end()])
        place = found.end()
    yield from _words(text[place:])


def _balanced(text: str) -> list[tuple[int, int]]:
    """The outermost spans of `text` whose brackets close."""
    opened: list[int] = []
    spans: list[tuple[int, int]] = []
    for bracket in re.finditer(r"[\[\]]", text):
        if bracket.group() == "[":
            opened.append(bracket.start())
        elif opened:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, bracket.end()))
    return spans


def _array(text: str) -> Value:
    pieces = _PIECE.findall(text)
    numbers = tuple(_number(piece) for piece in pieces if piece not in ("[", "]", "..."))
    return Value(numbers, pieces.count("["), "..." in pieces)


def _words(text: str) -> Iterator[str | Value]:
    for place, line in enumerate(text.split("\n")):
        if place:
            yield "\n"
        for token in _TOKEN.finditer(line):
            yield Value((_number(token.group()),)) if token.group(1) else token.group()


def _number(text: str) -> Number:
    if text in ("True", "False"):
        return Number(float(text == "True"), None)
    digits, _, exponent = text.lower().partition("e")
    if "." not in digits and not exponent:
        return Number(float(text), None)
    return Number(float(text), len(digits.partition(".")[2]) - int(exponent[:5] or 0))
