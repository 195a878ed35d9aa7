import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from bugmatrix.errors import InputError
from bugmatrix.model import Frame, Observation, Raised, Repro
from bugmatrix.store import Store
from report.tables import cell

REPRO = Repro("a", "import torch\n", "digest")
TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r"), max_size=30)
RAISED = st.builds(
    Raised, TEXT, TEXT, frames=st.tuples(st.builds(Frame, TEXT, st.integers(0, 99), TEXT, TEXT))
)
RUNS = st.builds(
    Observation,
    exit_code=st.none() | st.integers(0, 255),
    exceptions=st.lists(RAISED, max_size=2).map(tuple),
    stdout=TEXT,
    stderr=TEXT,
    seconds=st.floats(0, 1e4),
)


def record(word="ok", label="1.12.0", **changes):
    return replace(cell("a", label, word).record, **changes)


def kinds(store):
    return [cell.verdict.kind for cell in Store(store.folder).load().cells]


@given(st.lists(RUNS, max_size=3).map(tuple), st.none() | TEXT)
def test_a_record_is_read_as_it_was_written(tmp_path_factory, runs, case):
    folder = tmp_path_factory.mktemp("results")
    written = record(observations=runs, case=case)
    Store(folder).save(REPRO, written)
    Store(folder).prune()
    assert Store(folder).records(REPRO) == [written]


@pytest.mark.parametrize("change", [{"unmet": "it needs a GPU"}, {"broken": "no import"}])
def test_no_skip_or_break_replaces_evidence_about_the_same_script(tmp_path, change):
    store = Store(tmp_path)
    store.save(REPRO, record("bug"))
    store.save(REPRO, record(observations=(), **change))
    assert kinds(store) == ["bug"]
    store.save(replace(REPRO, digest="edited"), record(observations=(), digest="edited", **change))
    assert kinds(store) in (["skip"], ["broken"])


def test_two_writers_that_take_turns_lose_nothing(tmp_path):
    one, other = Store(tmp_path), Store(tmp_path)
    for minor, store in enumerate((one, one, other, one, other)):
        store.save(REPRO, record("bug", f"1.{minor}.0"))
    assert kinds(one) == ["bug"] * 5
    assert one.read("a") == other.read("a") == Store(tmp_path).read("a")


def test_cells_of_an_older_script_are_not_shown(tmp_path):
    store = Store(tmp_path)
    store.save(REPRO, record("bug", "1.12.0"))
    store.save(replace(REPRO, digest="edited"), record("ok", "1.13.0", digest="edited"))
    assert kinds(store) == ["ok"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace('"schema":1', '"schema":2'), r"a\.jsonl:1: .*Upgrade"),
        (lambda text: text[:-20], r"a\.jsonl:2: this is no record"),
        (lambda text: text.replace('"stderr":"', '"stderr":"../'), "it is missing"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused_with_its_place(tmp_path, damage, message):
    Store(tmp_path).save(REPRO, record("bug"))
    path = tmp_path / "cells/a.jsonl"
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=message):
        Store(tmp_path).load()
