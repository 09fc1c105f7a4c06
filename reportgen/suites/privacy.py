"""Keeping private pictures, and copies of them, out of a report. Every picture that a suite saves is checked here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from reportgen.core.cache import remembered
from reportgen.core.hashing import array_digest, digest_of
from reportgen.core.parallel import batched, parallel_map
from reportgen.inputs.listings import listing_of, pixel_key
from reportgen.inputs.outlines import grey_square, stacked
from reportgen.inputs.panels import panels_of
from reportgen.inputs.pictures import Picture
from reportgen.inputs.samples import ImageSet
from reportgen.metrics.resemblance import Originals

_QUERY_SIDE = 64
_BATCH = 64


@dataclass(frozen=True)
class PrivateSet:
    images: ImageSet
    digest: str
    share_layouts: bool = False
    """Unrelated pictures of this kind look alike when small, by design."""


class Query(NamedTuple):
    """All that the guard needs of a picture."""

    key: str
    squares: list[np.ndarray]
    """Of the whole, and of each of its panels."""


def _query_of(usual_sizes: set[tuple[int, int]], pixels: np.ndarray) -> Query:
    """A picture of the private ones' own size has no room for several, though its tiles may look like panels."""
    panels = [] if pixels.shape[:2] in usual_sizes else panels_of(pixels)
    squares = [grey_square(part, _QUERY_SIDE) for part in (pixels, *panels)]
    return Query(pixel_key(Picture(pixels, "array").rgb), squares)


class _Known(NamedTuple):
    keys: set[str]
    outlines: np.ndarray
    share_layouts: bool
    sizes: set[tuple[int, int]]


class Guard:
    """Knows the private pictures of a whole plan. They are read when the first picture is asked about."""

    def __init__(self, find_sets: Callable[[], Iterable[PrivateSet]]) -> None:
        self._find_sets = find_sets
        self._allowed: dict[str, bool] = {}

    @cached_property
    def _known(self) -> list[_Known]:
        known = []
        for private in {private.digest: private for private in self._find_sets()}.values():
            entries = [entry for entry in listing_of(private.images, private.digest) if not entry.problem]
            outlines = stacked(sorted({entry.outline for entry in entries}))
            sizes = {(entry.height, entry.width) for entry in entries}
            known.append(_Known({entry.key for entry in entries}, outlines, private.share_layouts, sizes))
        return known

    @cached_property
    def _digest(self) -> str:
        return digest_of([(array_digest(own.outlines), own.share_layouts, sorted(own.sizes)) for own in self._known])

    @cached_property
    def _originals(self) -> list[Originals]:
        return [Originals(outlines, share_layouts=alike) for _, outlines, alike, _ in self._known if len(outlines)]

    @cached_property
    def _thread_pools(self) -> ThreadpoolController:
        return ThreadpoolController()

    @cached_property
    def query_of(self) -> Callable[[np.ndarray], Query]:
        return partial(_query_of, {size for known in self._known if len(known.sizes) == 1 for size in known.sizes})

    def allows(self, pictures: Sequence[np.ndarray]) -> list[bool]:
        """Whether each picture is neither a private one nor a near copy of one."""
        return self.allows_queries([self.query_of(pixels) for pixels in pictures])

    def allows_queries(self, queries: Sequence[Query]) -> list[bool]:
        if not queries or not self._known:
            return [True] * len(queries)
        self._allowed |= {key: False for key, _ in queries if any(key in known.keys for known in self._known)}
        new = {key: squares for key, squares in queries if key not in self._allowed}
        if new:
            found = remembered(["copies", self._digest, list(new)], lambda: {"copies": self._are_copies(new)})
            self._allowed |= zip(new, (~found["copies"]).tolist(), strict=True)
        return [self._allowed[key] for key, _ in queries]

    def _are_copies(self, squares: Mapping[str, list[np.ndarray]]) -> np.ndarray:
        sets = self._originals

        def judged(batch: list[np.ndarray]) -> np.ndarray:
            pictures, is_copy = np.stack(batch), np.zeros(len(batch), bool)
            for originals in sets:
                if not is_copy.all():
                    is_copy[~is_copy] = originals.resemble(pictures[~is_copy])
            return is_copy

        # The products are too small to share among threads, so whole batches are.
        with self._thread_pools.limit(limits=1, user_api="blas"):
            found = np.concatenate(list(parallel_map(judged, batched(chain(*squares.values()), _BATCH))))
        return np.logical_or.reduceat(found, [*accumulate(map(len, squares.values()), initial=0)][:-1])
