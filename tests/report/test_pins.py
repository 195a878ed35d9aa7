import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from rattler import MatchSpec

from bugmatrix.report.advice import as_text, fields
from bugmatrix.report.pins import advise
from report.tables import VERSIONS, grid, many_versions, row

PUBLISHED = [Version(text) for text in [*VERSIONS.split(), "1.10.0", "1.13.1", "2.0.1"]]
BUG = row("a", "ok bug bug ok ok")


def test_a_pin_excludes_the_releases_that_have_any_of_the_bugs():
    assert advise(grid(BUG).rows, published=PUBLISHED).specifier == "!=1.12.0,!=1.12.1"
    both = grid(BUG, row("b", "flaky ok ok ok ok"))
    assert advise(both.rows, published=PUBLISHED).specifier == "!=1.11.0,!=1.12.0,!=1.12.1"


def test_a_bug_that_was_never_seen_gets_no_pin():
    advice = advise(grid(row("a", "ok skip error broken ok")).rows, published=PUBLISHED)
    assert advice.specifier == ""
    assert as_text(advice, "requirements") == "# No pin for a: never seen to fail on a release."


def test_candidates_nightlies_and_own_builds_pin_nothing():
    rows = grid(row("a", "ok bug bug bug", "1.0.0 2.0.0-rc 2.1.0.dev20230101 mine")).rows
    assert advise(rows).specifier == ""


def test_one_faulty_variant_or_gpu_is_enough_to_exclude_a_release():
    variants = row("a", "ok bug ok", "1.12.0+cpu 1.12.0+cu116 1.13.0+cpu")
    assert advise(grid(variants).rows).specifier == "!=1.12.0"
    gpus = grid(row("a", "ok " * 5, hardware="T4"), row("a", "ok bug ok ok skip", hardware="V100"))
    advice = advise(gpus.rows)
    assert (advice.specifier, advice.unknown) == ("!=1.12.0", ("2.0.0",))


def test_a_bug_in_the_newest_release_also_keeps_out_the_next():
    rows = grid(row("a", "ok ok ok bug bug")).rows
    assert advise(rows, published=[Version(v) for v in VERSIONS.split()]).specifier == "<1.13.0"
    assert advise(rows, published=PUBLISHED).specifier == "!=1.13.0,!=2.0.0"


def test_a_long_pin_uses_bounds_and_wildcards():
    versions = many_versions(9)
    rows = grid(row("a", "bug " * 3 + "ok " * 3 + "bug " * 8 + "ok " * 4, versions)).rows
    advice = advise(rows, published=[Version(text) for text in versions.split()])
    assert advice.specifier == ">=1.1.1,!=1.3.*,!=1.4.*,!=1.5.*,!=1.6.*"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["ok", "bug", "bug", "skip", "-"]), min_size=18, max_size=18),
    st.booleans(),
)
def test_a_pin_excludes_exactly_what_was_measured(words, index_known):
    versions = many_versions(6, 3)
    kinds = dict(zip(map(Version, versions.split()), words, strict=True))
    rows = grid(row("a", " ".join(words), versions)).rows
    pin = SpecifierSet(advise(rows, published=kinds if index_known else None).specifier)
    assert {version for version in kinds if version not in pin} == {
        version for version, kind in kinds.items() if kind == "bug"
    }
    if "bug" in words:
        strict = SpecifierSet(advise(rows, published=kinds, only_safe=True).specifier)
        assert {version for version in kinds if version in strict} == {
            version for version, kind in kinds.items() if kind == "ok"
        }


def test_advice_names_the_versions_and_platforms_that_it_knows_nothing_about():
    advice = advise(grid(row("a", "skip bug bug ok ok")).rows, published=PUBLISHED)
    notes = fields(advice, "requirements")["notes"]
    assert "Nothing is known of 1.10.0, 1.11.0, 1.13.1, 2.0.1." in notes
    assert notes[-1].endswith("Nothing is known of macOS, Windows, ROCm or any GPU.")


def test_advice_says_when_nothing_satisfies_the_pin():
    advice = advise(grid(row("a", "bug " * 5)).rows, published=list(map(Version, VERSIONS.split())))
    assert "nothing satisfies this pin" in as_text(advice, "requirements")


@pytest.mark.parametrize(
    ("start", "standing", "down", "up"),
    [
        ("1.12.1", "affected", "1.11.0", "2.0.0"),
        ("1.11", "safe", None, "2.0.0"),
        ("2.0.1", "unknown", "2.0.0", None),
    ],
)
def test_the_nearest_safe_release_was_measured_ok_for_every_bug(start, standing, down, up):
    advice = advise(grid(BUG, row("b", "ok ok bug skip ok")).rows, published=PUBLISHED)
    found = fields(advice, "requirements", Version(start))["from"]
    assert found == {"version": start, "standing": standing, "down": down, "up": up}


def test_each_style_can_be_pasted_whole_into_its_file():
    advice = advise(grid(BUG).rows, published=PUBLISHED)
    lines = [x for x in as_text(advice, "requirements").splitlines() if not x.startswith("#")]
    assert [Requirement(text) for text in lines] == [Requirement("torch!=1.12.0,!=1.12.1")]
    project = tomllib.loads(f"dependencies = [\n{as_text(advice, 'pyproject')}\n]")
    assert project["dependencies"] == lines
    [conda] = yaml.safe_load(f"dependencies:\n{as_text(advice, 'conda')}")["dependencies"]
    assert str(MatchSpec(conda)) == "pytorch !=1.12.0,!=1.12.1"
