"""The tracer, the overlay and the fix module on the oldest and the newest Pythons."""

import pytest

GOOD = "class Box(dict):\n    def size(self):\n        return super().__len__() + 42"
FAULTY = "class Box(dict):\n    def size(self):\n        return super().__len__()"


@pytest.mark.parametrize("python", ["3.6", "3.14"])
def test_a_bug_is_explained_and_patched_on(python, explain):
    found = explain(GOOD, FAULTY, "assert torch.Box().size() == 42, 'wrong'", "--python", python)
    assert [culprit["name"] for culprit in found["culprits"]] == ["Box.size"]
    assert found["patch"]
