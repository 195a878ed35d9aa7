import random

import pytest

from bisection.histories import Replay, releases
from bugmatrix.bisection.metric import read_metric
from bugmatrix.errors import InputError


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        (r"took (\S+)", "took 9s\ntook 1.5e-2s", 0.015),
        (r"fp32 [\d.]+", "fp32 4.5", 4.5),
        (r"growth:", "growth: -1,024.5 MB in 3 steps", -1024.5),
        (r"took (\S+)", "nothing", None),
    ],
)
def test_the_metric_is_the_number_of_the_last_match(pattern, text, value):
    assert read_metric(pattern, text) == value


def test_a_bad_pattern_is_bad_input():
    with pytest.raises(InputError, match="--metric"):
        read_metric("(", "")


def search(levels, noise, seed):
    rng = random.Random(seed)

    def run(index):
        spike = 5 if rng.random() < 0.03 else 1
        return "ok", f"took {levels[index] * rng.lognormvariate(0, noise) * spike}"

    return Replay(releases(len(levels)), run).answer("print(x)", metric=r"took (\S+)")


def changes(answer):
    return [edge.after.record.build.version for edge in answer.changes]


@pytest.mark.parametrize(("factor", "noise"), [(1.4, 0.05), (2, 0.15), (4, 0.35)])
def test_a_step_is_placed_through_noise_and_spikes(factor, noise):
    for seed in range(6):
        assert changes(search([1] * 7 + [factor] * 5, noise, seed)) == ["1.7.0"]


@pytest.mark.parametrize("noise", [0.02, 0.15, 0.4])
def test_noise_alone_makes_no_boundary(noise):
    for seed in range(4):
        assert search([1] * 10, noise, seed).status == "not_reproduced"


def test_a_wobble_near_zero_is_nothing_beside_a_leak():
    assert changes(search([0, 0.3, 0, 0.1, 80, 80, 0.2, 0], 0, 0)) == ["1.4.0", "1.6.0"]


def test_a_pattern_that_never_matches_is_inconclusive_and_says_why():
    answer = Replay(releases(3), lambda i: ("ok", "hello")).answer("print(x)", metric="took")
    assert answer.status == "inconclusive"
    assert "matches --metric" in answer.notes[0]
