"""From measured rows to a PEP 440 specifier that avoids their bugs."""

from collections.abc import Collection, Sequence
from itertools import groupby

from msgspec import Struct
from packaging.version import Version

from bugmatrix.report import history
from bugmatrix.report.columns import number
from bugmatrix.report.grid import Row

# Up to this many releases are each excluded by name.
_BY_NAME = 6


class Advice(Struct, frozen=True):
    subject: str
    specifier: str  # empty where no release was seen to have any of the bugs
    avoids: tuple[str, ...]  # repros
    never_seen: tuple[str, ...]  # repros that were not seen to fail on a release
    affected: tuple[str, ...]  # releases, oldest first, as in the next two
    safe: tuple[str, ...]  # measured ok for every bug in `avoids`
    unknown: tuple[str, ...]  # neither affected nor safe
    complete: bool  # `unknown` rests on the index's list of releases, not only on the results
    capped: bool  # the newest release is affected, so later ones are excluded too
    hardware: tuple[str, ...]  # on which there is evidence

    def nearest(self, start: Version) -> tuple[Version | None, Version | None]:
        """The nearest safe release below `start`, and above."""
        return history.nearest(start, {Version(version) for version in self.safe})


def advise(
    rows: Sequence[Row],
    subject: str = "torch",
    published: Collection[Version] | None = None,
    *,
    only_safe: bool = False,
) -> Advice:
    """`published` is every release on the index, if that is known.

    With `only_safe` the specifier admits nothing but releases that were measured ok.
    """
    histories = [(row, history.by_release(row, subject)) for row in rows]
    seen = [(row, found) for row, found in histories if any(found.values())]
    avoids = dict.fromkeys(row.repro.name for row, _ in seen)
    affected = {version for _, found in seen for version, has_bug in found.items() if has_bug}
    safe = history.safe(found for _, found in seen)
    tried = {
        number(column.version)
        for row in rows
        for column in row.cells
        if (column.subject, column.channel) == (subject, "release")
    }
    releases = sorted({*(published or ()), *tried})
    complete = bool(published)
    capped = complete and releases[-1] in affected

    if not affected:
        clauses = []
    elif only_safe:
        clauses = _only(safe, releases)
    elif complete:
        clauses = _without(affected, releases)
    else:
        clauses = [f"!={version}" for version in sorted(affected)]
    names = dict.fromkeys(row.repro.name for row in rows)
    return Advice(
        subject=subject,
        specifier=",".join(clauses),
        avoids=tuple(avoids),
        never_seen=tuple(name for name in names if name not in avoids),
        affected=_texts(affected),
        safe=_texts(safe),
        unknown=_texts(set(releases) - affected - safe) if affected else (),
        complete=complete,
        capped=capped,
        hardware=tuple(sorted({row.hardware for row, found in histories if found})),
    )


def _without(excluded: set[Version], releases: list[Version]) -> list[str]:
    """Among `releases`, this excludes exactly `excluded`."""
    allowed = [version for version in releases if version not in excluded]
    if not allowed:
        return [f"<{releases[0]}"]
    above = [version for version in releases if version > allowed[-1]]
    rest = [version for version in releases if version <= allowed[-1]]
    floor = []
    if len(excluded.intersection(rest)) > _BY_NAME and rest[0] in excluded:
        floor, rest = [f">={allowed[0]}"], rest[rest.index(allowed[0]) :]
    return [*floor, *_holes(excluded, rest), *([f"<{above[0]}"] if above else [])]


def _only(safe: set[Version], releases: list[Version]) -> list[str]:
    if not safe:
        return [f"<{releases[0]}"]
    low, high = min(safe), max(safe)
    if low == high:
        return [f"=={low}"]
    between = [version for version in releases if low <= version <= high]
    return [f">={low}", *_holes(set(between) - safe, between), f"<={high}"]


def _holes(excluded: set[Version], releases: list[Version]) -> list[str]:
    many = len(excluded.intersection(releases)) > _BY_NAME
    clauses = []
    for (major, minor), group in groupby(releases, lambda version: (version.major, version.minor)):
        members = list(group)
        if many and len(members) > 1 and excluded.issuperset(members):
            clauses.append(f"!={major}.{minor}.*")
        else:
            clauses += [f"!={version}" for version in members if version in excluded]
    return clauses


def _texts(versions: set[Version]) -> tuple[str, ...]:
    return tuple(str(version) for version in sorted(versions))
