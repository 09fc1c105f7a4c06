"""The draws of a paired section against its reference, with the work that they share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np
from threadpoolctl import threadpool_limits

from reportgen.core.cache import code_digest, load_arrays, save_arrays
from reportgen.core.errors import InputError
from reportgen.core.parallel import batched, parallel_map
from reportgen.core.progress import progress
from reportgen.inputs.listings import content_order, listing_of
from reportgen.inputs.samples import Sample
from reportgen.networks.lpips import Lpips, LpipsWeights, lpips_weights
from reportgen.suites.checks import MOST_COPIES
from reportgen.suites.images.paired.joining import NONE, Join
from reportgen.suites.images.paired.streams import in_order
from reportgen.suites.images.sets import EncodedSet, GivenSet

_MOST_DRAWS, _MOST_PIXELS = 8, 1 << 24
"""Of the draws that are read in step, and of their pictures for one reference picture."""


@dataclass(frozen=True)
class PairMeasure:
    key: str
    compare: Callable[[np.ndarray], np.ndarray]
    """From groups of a reference picture and its reconstructions, to a row of values for each group."""
    conditions: object = None
    """Whatever else decides the values."""
    least_side: int = 1
    batch_pixels: int = 1 << 18


def pair_by_pair(function: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda groups: np.stack([function(groups[:, 0], own) for own in groups.swapaxes(0, 1)[1:]], axis=1)


class PairedSets:
    def __init__(
        self, reference: EncodedSet, draws: Mapping[str, Sequence[GivenSet]], seed: int, limit: int | None, device: str
    ) -> None:
        self.reference, self.draws, self.device, self._limit = reference, draws, device, limit
        self._joins: dict[str, Join] = {}
        self._values: dict[tuple[str, str], np.ndarray] = {}
        everyone = [given for own in draws.values() for given in own]
        if bare := next((given for given in (reference.given, *everyone) if not given.images), None):
            raise InputError(f"--paired compares pixels, and {bare.label} holds no pictures")
        joins = [self.join(given) for given in everyone]
        if all(join.obstacle for join in joins):
            raise InputError(f"{everyone[0].label} cannot be paired with {reference.given.label}: {joins[0].obstacle}")
        self.is_rebuilt = np.logical_or.reduce([join.is_usable for join in joins])
        """For each reference picture, whether any draw has a usable reconstruction of it."""
        rebuilt = [entry for entry in reference.whole if self.is_rebuilt[entry.position]]
        self.chosen = sorted(entry.position for entry in content_order(rebuilt, seed)[:limit])
        """The positions of the reference pictures that are measured, which are the same for every draw."""

    def join(self, given: GivenSet) -> Join:
        if given.digest not in self._joins:
            assert given.images
            self._joins[given.digest] = Join.of(self.reference.whole, listing_of(given.images, given.digest))
        return self._joins[given.digest]

    def narrowed(self, given: GivenSet) -> GivenSet:
        """In a quick estimate, a draw's subset is the reconstructions of the reference's subset."""
        join = self.join(given)
        if self._limit is None or given.count <= self._limit or join.obstacle:
            return given
        return replace(given, subset=tuple(own for own in join.partner[self.chosen].tolist() if own != NONE))

    def lie_in(self, real: EncodedSet | None) -> bool:
        """Whether a real set holds reference pictures, so that good reconstructions are near copies from it."""
        return bool(real and len(real.keys & self.reference.keys) > MOST_COPIES * len(self.reference.keys))

    @cached_property
    def lpips_weights(self) -> LpipsWeights | None:
        return lpips_weights()

    @cached_property
    def lpips(self) -> Lpips:
        assert self.lpips_weights
        return Lpips(self.lpips_weights, None if self.device == "cpu" else self.device)

    def values(self, given: GivenSet, measure: PairMeasure) -> np.ndarray:
        """For each chosen reference picture; NaN without a pair. Other draws are measured in the same pass."""
        if not self._is_known(given, measure):
            largest = max(self.reference.whole[at].width * self.reference.whole[at].height for at in self.chosen)
            together = {given.digest: given}
            for other in (other for own in self.draws.values() for other in own):
                if len(together) < min(_MOST_DRAWS, _MOST_PIXELS // largest) and not self._is_known(other, measure):
                    together[other.digest] = other
            for own, values in zip(together.values(), self._measure([*together.values()], measure), strict=True):
                self._values[own.digest, measure.key] = values
                save_arrays(self._cache_key(own, measure), {"values": values})
        return self._values[given.digest, measure.key]

    def _cache_key(self, given: GivenSet, measure: PairMeasure) -> object:
        return [code_digest(), measure.key, measure.conditions, self.reference.given.digest, given.digest, self.chosen]

    def _is_known(self, given: GivenSet, measure: PairMeasure) -> bool:
        if (key := (given.digest, measure.key)) not in self._values and (
            saved := load_arrays(self._cache_key(given, measure))
        ):
            self._values[key] = saved["values"]
        return key in self._values

    def _measure(self, draws: Sequence[GivenSet], measure: PairMeasure) -> np.ndarray:
        entries, joins = [self.reference.whole[at] for at in self.chosen], [self.join(given) for given in draws]
        fits = np.array([min(entry.width, entry.height) >= measure.least_side for entry in entries])
        wanted = np.array([join.is_usable[self.chosen] for join in joins]) & fits
        columns = np.flatnonzero(wanted.any(axis=0)).tolist()
        assert self.reference.given.images
        originals = in_order(self.reference.given.images, [self.chosen[column] for column in columns])
        streams = [
            in_order(given.images, join.partner[self.chosen][own].tolist())
            for given, join, own in zip(draws, joins, wanted, strict=True)
            if given.images
        ]

        def batches() -> Iterator[tuple[list[int], list[int], list[list[Sample]]]]:
            """Neighbouring reference pictures of one size that the same draws rebuild."""
            runs = groupby(columns, lambda at: (entries[at].width, entries[at].height, wanted[:, at].tolist()))
            for (width, height, has_pair), run in runs:
                rows = np.flatnonzero(has_pair).tolist()
                for batch in batched(run, max(1, measure.batch_pixels // (width * height * (1 + len(rows))))):
                    yield rows, batch, [[next(originals), *(next(streams[row]) for row in rows)] for _ in batch]

        def compare(batch: tuple[list[int], list[int], list[list[Sample]]]) -> tuple[list[int], list[int], np.ndarray]:
            return *batch[:2], measure.compare(np.array([[own.read().rgb for own in group] for group in batch[2]]))

        values = np.full(wanted.shape, np.nan)
        with progress(f"Pairs: {measure.key}", int(wanted.sum())) as advance, threadpool_limits(1):
            for rows, batch, found in parallel_map(compare, batches()):
                values[np.ix_(rows, batch)] = found.T
                advance(found.size)
        return values
