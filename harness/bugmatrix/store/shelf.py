"""Which store a repro's records go to."""

from bugmatrix.model import Record, Repro
from bugmatrix.store.folder import Store
from bugmatrix.system.cache import Cache


class Shelf:
    """Records go to `target`. With none they stay in the cache, where they still spare a rerun.

    `published` is then read as well, and never written: experiments do not enter results.
    """

    def __init__(self, cache: Cache, target: Store | None, published: Store | None = None) -> None:
        self._cache, self.target, self._published = cache, target, published

    def store(self, repro: Repro) -> Store:
        # By digest, since every pasted script is called much the same.
        return self.target or Store(self._cache.results / repro.digest)

    def records(self, repro: Repro) -> list[Record]:
        """Where a slot has two, the later is the one to trust."""
        others = self._published.records(repro) if self._published and not self.target else []
        return [*others, *self.store(repro).records(repro)]
