import itertools

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bugmatrix.model import Observation, Repro
from bugmatrix.store import Store
from bugmatrix.store.merging import merge
from bugmatrix.store.rivals import surviving
from report.tables import cell

REPRO = Repro("a", "import torch\n", "digest")


def record(word, day=1, cpu="one", hardware="cpu", label="1.12.0", **changes):
    found = cell("a", label, word, hardware=hardware).record
    setup = replace(found.setup, cpu=cpu)
    return replace(found, time=f"2026-01-0{day}T00:00:00Z", setup=setup, **changes)


def folder(path, *records, repro=REPRO):
    store = Store(path)
    for each in records:
        store.save(repro, each)
    return store


def cells(store):
    return [(c.record.hardware, c.verdict.kind) for c in Store(store.folder).load().cells]


RECORDS = st.builds(
    record,
    st.sampled_from(["ok", "bug", "skip"]),
    st.integers(3, 6),
    st.sampled_from(["one", "two"]),
    outdates=st.sampled_from([{}, {"ok": "2026-01-02T00:00:00Z"}, {"bug": "2026-01-01T00:00:00Z"}]),
) | st.builds(record, st.sampled_from(["ok", "bug"]), st.integers(1, 2))


@settings(max_examples=60)
@given(st.lists(RECORDS, min_size=1, max_size=4))
def test_neither_order_nor_grouping_nor_repeats_change_what_survives(records):
    whole = surviving(REPRO, records)
    for order in itertools.permutations(records):
        joined = []
        for each in order * 2:
            joined = surviving(REPRO, [*joined, each])
        assert joined == whole


def test_gpu_models_stay_apart_and_a_skip_yields_to_evidence(tmp_path):
    a = folder(tmp_path / "a", record("bug", hardware="V100"), record("ok"))
    b = folder(tmp_path / "b", record("ok", hardware="H100"), record("skip", 2))
    merge([a, b], target := Store(tmp_path / "all"))
    assert cells(target) == [("H100", "ok"), ("V100", "bug"), ("cpu", "ok")]


def test_hosts_that_disagree_both_stay_until_a_run_settles_it(tmp_path):
    a = folder(tmp_path / "a", record("ok", cpu="Xeon"))
    b = folder(tmp_path / "b", record("bug", 2, cpu="EPYC"))
    merge([a, b], target := Store(tmp_path / "all"))
    (joined,) = target.load().cells
    assert (joined.verdict.kind, joined.verdict.counts) == ("flaky", {"ok": 1, "bug": 1})
    assert (
        "hosts disagree: ok on Xeon (2 cores, local, 2026-01-01); bug on EPYC"
        in joined.verdict.reason
    )
    target.save(REPRO, record("bug", 3))
    merge([a, b], target)
    assert cells(target) == [("cpu", "bug")]


def test_a_record_that_a_host_overturned_is_no_disagreement(tmp_path):
    main = folder(tmp_path / "main", record("ok"))
    shard = folder(tmp_path / "shard", record("ok"), record("bug", 2))
    merge([shard], main)
    assert cells(main) == [("cpu", "bug")]


def test_a_host_that_mended_its_environment_has_overturned_nobodys_evidence(tmp_path):
    other = folder(tmp_path / "other", record("bug"))
    mended = folder(tmp_path / "mended", record("ok", 2, broken="no import"), record("ok", 3))
    merge([other, mended], target := Store(tmp_path / "all"))
    assert cells(target) == [("cpu", "flaky")]


def test_cells_of_an_older_script_are_left_out_and_counted(tmp_path):
    edited = replace(REPRO, digest="edited", source="edited")
    old = folder(tmp_path / "old", record("bug", label="1.11.0"))
    new = folder(tmp_path / "new", record("ok", 2, digest="edited"), repro=edited)
    assert merge([new, old], target := Store(tmp_path / "all")).outdated == {"a": 1}
    assert cells(target) == [("cpu", "ok")]


def test_logs_and_files_come_along(tmp_path):
    written = record("ok", observations=(Observation(0, stdout="said", kept={"a.pt": "00ff"}),))
    merge([folder(tmp_path / "a", written)], Store(tmp_path / "all"))
    assert Store(tmp_path / "all").records(REPRO) == [written]
