"""Keeping private pictures, and copies of them, out of a report. Every picture that a suite saves is checked here."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from reportgen.core.parallel import batched, parallel_map
from reportgen.inputs.listings import listing_of, pixel_key
from reportgen.inputs.outlines import grey_square, stacked
from reportgen.inputs.pictures import Picture
from reportgen.inputs.samples import ImageSet
from reportgen.metrics.resemblance import resembles

_QUERY_SIDE = 64
_BATCH = 256


@dataclass(frozen=True)
class PrivateSet:
    images: ImageSet
    digest: str
    share_layouts: bool = False
    """Unrelated pictures of this kind look alike when small, by design."""


class Query(NamedTuple):
    """All that the guard needs of a picture."""

    key: str
    square: np.ndarray


def query_of(pixels: np.ndarray) -> Query:
    return Query(pixel_key(Picture(pixels, "array").rgb), grey_square(pixels, _QUERY_SIDE))


class _Known(NamedTuple):
    keys: set[str]
    outlines: np.ndarray
    share_layouts: bool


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
            outlines = stacked(list({entry.outline for entry in entries}))
            known.append(_Known({entry.key for entry in entries}, outlines, private.share_layouts))
        return known

    def allows(self, pictures: Sequence[np.ndarray]) -> list[bool]:
        """Whether each picture is neither a private one nor a near copy of one."""
        return self.allows_queries([query_of(pixels) for pixels in pictures])

    def allows_queries(self, queries: Sequence[Query]) -> list[bool]:
        if not queries or not self._known:
            return [True] * len(queries)
        new = {key: square for key, square in queries if key not in self._allowed}

        def judged(batch: list[str]) -> dict[str, bool]:
            squares = np.stack([new[key] for key in batch])
            is_copy = np.zeros(len(batch), bool)
            for known in self._known:
                is_copy |= [key in known.keys for key in batch]
                is_copy |= resembles(squares, known.outlines, share_layouts=known.share_layouts)
            return dict(zip(batch, (~is_copy).tolist(), strict=True))

        # The products are too small to share among threads, so whole batches are.
        with threadpool_limits(1) if len(new) > _BATCH else nullcontext():
            for found in parallel_map(judged, batched(new, _BATCH)):
                self._allowed |= found
        return [self._allowed[key] for key, _ in queries]
