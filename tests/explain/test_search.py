from hypothesis import given
from hypothesis import strategies as st

from bugmatrix.explain.search import Outcome, Result, Spent, find


def file_of(change):
    return change % 5


class World:
    """The verdict flips with all of `needed`. Any of `alien` makes the script fail otherwise."""

    def __init__(self, needed, alien=frozenset(), blames=False, budget=10**6):
        self.needed, self.alien, self.blames, self.budget = needed, alien, blames, budget
        self.asked = set()

    def __call__(self, changes):
        if len(self.asked | {frozenset(changes)}) > self.budget:
            raise Spent
        self.asked.add(frozenset(changes))
        if failing := self.alien & set(changes):
            return Result(Outcome.OTHER, min(failing) if self.blames else None)
        return Result(Outcome.FLIPPED if self.needed <= set(changes) else Outcome.SAME)


changes = st.sets(st.integers(0, 39), max_size=3)


@given(changes.filter(bool), changes, st.booleans())
def test_exactly_the_needed_changes_are_found_among_some_that_cannot_run(needed, alien, blames):
    assert set(find(range(40), World(needed, alien - needed, blames), file_of)) == needed


@given(st.integers(0, 199))
def test_one_change_among_two_hundred_takes_few_runs(culprit):
    world = World({culprit})
    assert find(range(200), world, file_of) == [culprit]
    assert len(world.asked) <= 12


def test_changes_that_run_together_and_flip_nothing_take_one_run():
    world = World({99})
    assert find(range(40), world, file_of) is None
    assert len(world.asked) == 1


def test_a_right_hint_takes_one_run():
    world = World({7})
    assert find(range(40), world, file_of, hint=[7]) == [7]
    assert len(world.asked) == 1


@given(changes.filter(bool), st.integers(1, 8))
def test_a_spent_search_gives_a_set_that_did_flip(needed, budget):
    assert needed <= set(find(range(40), World(needed, budget=budget), file_of))
