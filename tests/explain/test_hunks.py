from itertools import combinations

from bugmatrix.explain.changes import Change
from bugmatrix.explain.definitions import parse_module
from bugmatrix.explain.hunks import hunks_of, hybrid

OK = "class A:\n    def f(a):\n        b = 2\n        total = a + b\n        return g('x', total)\n"
BUG = '''class A:
    def f(a, b):
        """Words."""
        total = a - b
        return g(
            "x",
            total,
        )
'''
CHANGE = Change(*(parse_module("m.py", text).definitions["A.f"] for text in (OK, BUG)))


def text(hunks, into_ok):
    return "".join(hybrid(CHANGE, hunks, into_ok=into_ok).pieces[0].lines[1:])


def test_a_signature_and_each_statement_are_hunks_but_layout_is_none():
    numbers = [hunk.hunk for hunk in hunks_of(CHANGE)]
    assert len(numbers) == 3
    texts = {text(some, True) for n in range(4) for some in combinations(numbers, n)}
    assert len(texts) == 8
    assert text([], True) == OK.removeprefix("class A:\n")
    assert text(numbers[2:], True) == text([], True).replace("a + b", "a - b")
    assert "total = a + b" in text(numbers[2:], False)
