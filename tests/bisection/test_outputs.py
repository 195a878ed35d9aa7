import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bisection.histories import Replay, releases
from bugmatrix.bisection.outputs import group_outputs

SAME = [
    ("tensor([1., 2.])", "tensor([1.0000, 2.0000])"),
    ("tensor([0.3333])", "tensor([0.33333334])"),
    ("tensor([1.0000e-04, 1.2346e+01])", "tensor([ 0.0001, 12.3457])"),
    ("tensor([0.1234, -0.0000])", "tensor([0.1235,  0.0000])"),
    ("tensor([[1, 2],\n        [3, 4]])", "tensor([[1, 2], [3, 4]])"),
    ("tensor(2., grad_fn=<SumBackward>)", "tensor(2.,\n       grad_fn=<SumBackward0>)"),
    ("tensor([1, 0], dtype=torch.uint8)", "tensor([ True, False])"),
    ("tensor([1, 2, 3,  ..., 7, 8, 9])", "tensor([1, 2, 3, 4, 5, 6, 7, 8, 9])"),
    ("Parameter containing:\ntensor([1.], requires_grad=True)", "tensor([1.])"),
    ("got np.float32(0.5), np.True_", "got 0.5, True"),
    ("loss 0.30000001192", "loss 0.3"),
    ("error 1.1920929e-07", "error 0.0"),
    ("<Foo object at 0x7f12ab34cd50>", "<Foo object at 0x55d0c8e9a2b0>"),
    ("ptr 140234567890123", "ptr 94123456789012"),
    ("took 0.52s", "took 13 ms"),
    ("elapsed: 0.52", "elapsed: 1.7"),
    ("2026-01-02 10:00:01,5 done", "2026-03-04 23:59:59,123 done"),
    ("torch 1.12.0+cu102", "torch 2.17.0.dev20261201+cpu"),
    ("saved /tmp/tmpab12/x.pt", "saved /tmp/tmpzz_9/x.pt"),
    ("/a/x.py:3: UserWarning: slow\n  f(x)", "/b/y.py:77: UserWarning: slow\n  return g(x)"),
    ("W1225 10:00:00.123000 12 torch/a.py:3] odd", "W0101 11:00:00.5 99 torch/b.py:4] odd"),
    ("\x1b[31m10%\r100%\x1b[0m", "100%"),
]
DIFFERENT = [
    ("tensor([1., 2.])", "tensor([1., 2.5])"),
    ("tensor([1., 2.])", "tensor([1., nan])"),
    ("tensor([1, 2])", "tensor([[1], [2]])"),
    ("tensor([1.])", "tensor([1.], dtype=torch.float16)"),
    ("torch.float32", "torch.float64"),
    ("lr 0.001", "lr 0.002"),
    ("lr 0.0001", "lr 0.0002"),
    ("0.5", "0.54"),
    ("count 1000000", "count 1000001"),
    ("equal: True", "equal: False"),
    ("-1", "1"),
    ("inf", "-inf"),
    ("torch.Size([2, 3])", "torch.Size([3, 2])"),
    ("time steps: 5", "time steps: 6"),
    ("", "/a/x.py:3: UserWarning: slow\n  f(x)"),
    ("a\nb", "b\na"),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_what_differs_only_in_dress_is_the_same_output(one, other):
    assert group_outputs({0: [one], 1: [other]}) == {0: 0, 1: 0}


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_a_real_difference_is_kept(one, other):
    assert group_outputs({0: [one], 1: [other]}) == {0: 0, 1: 1}


@given(st.lists(st.text("[]()\n .,-+e019abnaif:/x", max_size=40), min_size=1, max_size=3))
@settings(derandomize=True, max_examples=200, deadline=None, database=None)
def test_any_runs_equal_themselves(runs):
    assert group_outputs({0: runs, 1: runs}) == {0: 0, 1: 0}


NOISES = {
    "float": lambda rng: f"sample {rng.random()}",
    "tensor": lambda rng: f"tensor({[rng.randrange(2) for _ in range(40)]})",
    "coin": lambda rng: f"heads {rng.random() < 0.5}",
    "token": lambda rng: f"{rng.getrandbits(32):08x}",
    "set": lambda rng: f"keys {rng.sample('abcd', 4)}",
    "order": lambda rng: "\n".join(rng.sample(["worker a", "worker b", "main 1"], 3)),
    "retries": lambda rng: "\n".join(["retrying"] * rng.randrange(3)),
    "random line": lambda rng: " ".join(rng.choices(["a", "b", "cc"], k=rng.randrange(1, 5))),
}


@pytest.mark.parametrize("noise", NOISES)
def test_noise_neither_makes_nor_hides_a_change(noise):
    for seed in range(8):
        rng = random.Random(seed)

        def run(index, rng=rng):
            return "ok", f"{NOISES[noise](rng)}\nsum {3.0 if 4 <= index < 6 else 2.0}"

        answer = Replay(releases(10), run).answer("print(x)")
        assert answer.status == "changed"
        assert [edge.after.record.build.version for edge in answer.changes] == ["1.4.0", "1.6.0"]
        assert len(answer.outputs) == 2
        steady = Replay(releases(10), lambda index, run=run: run(0)).answer("print(x)")
        assert steady.status == "not_reproduced"


def test_a_random_value_that_turns_into_nan_is_a_change():
    groups = group_outputs({0: ["0.1", "0.7"], 1: ["0.4", "0.2"], 2: ["nan", "nan"]})
    assert groups == {0: 0, 1: 0, 2: 2}


def test_a_script_with_checks_is_tried_everywhere_before_its_output_counts():
    prober = Replay(releases(12), lambda i: "bug" if i == 7 else ("ok", f"value {i > 3}"))
    answer = prober.answer("print(x)\nassert y")
    assert (answer.status, answer.affected[0].first.version) == ("found", "1.7.0")


def test_output_is_no_matter_for_a_script_that_says_what_its_bug_is():
    assert Replay(releases(5), lambda i: ("ok", str(i))).answer().status == "not_reproduced"
