"""What a metric of the images suite gets: one draw under one encoder. Each pass is made once, when first asked for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.core.progress import progress
from reportgen.metrics.distances import Cloud
from reportgen.metrics.pairs import DENSITY_K, Pairing, Radii, Within, between, within
from reportgen.suites.fid import fid_score
from reportgen.suites.images.memorization import CopySearch, Suspects
from reportgen.suites.images.neighbours import Neighbours
from reportgen.suites.images.sets import EncodedSet
from reportgen.suites.metric import Result, Score, Undefined

if TYPE_CHECKING:
    from reportgen.suites.images.paired.sets import PairedSets
    from reportgen.suites.images.real_sets import RealSets

Columns = Mapping[str, Sequence[Any]]
_ONLY_STATISTICS = "holds only statistics"


@dataclass
class Context:
    samples: EncodedSet
    real: "RealSets"
    pairings: dict[tuple[int, Radii], Pairing] = field(default_factory=dict)
    is_cut: bool = False
    """Whether a subset stood for a set that is too large to compare in pairs."""
    pair_values: dict[str, np.ndarray] = field(default_factory=dict)
    """By paired metric, its value for each of `paired.chosen`; NaN where there is none."""
    _own: dict[tuple[int, int], tuple[Cloud, Within]] = field(default_factory=dict)

    @property
    def reference(self) -> EncodedSet:
        assert self.real.reference
        return self.real.reference

    @property
    def search(self) -> CopySearch:
        assert self.real.search
        return self.real.search

    @property
    def paired(self) -> "PairedSets":
        assert self.real.paired
        return self.real.paired

    @cached_property
    def suspects(self) -> Suspects | Undefined:
        if reason := self.search.obstacle or (None if self.samples.entries else "the set has no readable samples"):
            return Undefined(reason, len(self.samples))
        return self.search.suspects(self.samples)

    def lacks_samples(self, least: int) -> Undefined | None:
        if len(self.samples) >= least:
            return None
        reason = f"it needs at least {least} readable samples" if self.samples.total else f"the set {_ONLY_STATISTICS}"
        return Undefined(reason, len(self.samples))

    def lacks_reference(self, least: int) -> Undefined | None:
        if len(self.reference) >= least:
            return None
        reason = (
            f"it needs at least {least} reference samples"
            if self.reference.total
            else f"the reference {_ONLY_STATISTICS}"
        )
        return Undefined(reason, len(self.samples))

    def lacks_neighbours(self, neighbours: Neighbours) -> Undefined | None:
        """Where a set is cut to so few samples that none has a k-th neighbour."""
        limit = self._pair_limit(neighbours)
        if limit > neighbours.k:
            return None
        return Undefined(f"k = {neighbours.k} needs more than the {limit} samples compared a side", len(self.samples))

    def _pair_limit(self, neighbours: Neighbours | None) -> int:
        limit = self.real.settings.neighbour_samples
        if neighbours and neighbours.equal_sides:
            return min(limit, neighbours.equal_sides, len(self.reference), len(self.samples))
        return limit

    def for_pairs(self, side: EncodedSet) -> np.ndarray:
        """A set's features, or those of a seeded subset where all pairs would be too many."""
        self.is_cut |= len(side) > self.real.settings.neighbour_samples
        return side.features[: self.real.settings.neighbour_samples]

    def pairing(self, neighbours: Neighbours | None = None, **ks: int) -> Pairing:
        """The pass over all pairs. With their default parameters, KID and the four neighbour metrics share one."""
        limit = self._pair_limit(neighbours)
        self.is_cut |= max(len(self.reference), len(self.samples)) > limit == self.real.settings.neighbour_samples
        radii = Radii(strict=bool(neighbours and neighbours.strict), **ks)
        if (limit, radii) not in self.pairings:
            k, backend = max(DENSITY_K, radii.precision_k, radii.density_k), self.real.backend
            real_cloud, real_own = self.real.neighbours(limit, k)
            n = min(len(self.samples), limit)
            with progress(
                f"Neighbours of {self.samples.given.label}", n * (n + len(real_cloud)), counted=False
            ) as advance:
                if (limit, k) not in self._own:
                    cloud = Cloud.around(self.samples.features[:limit], real_cloud.centre)
                    self._own[limit, k] = cloud, within(cloud, backend, advance, k)
                cloud, own = self._own[limit, k]
                cross = between(real_cloud, real_own, cloud, own, backend, advance, radii)
            self.pairings[limit, radii] = Pairing(real_own, own, cross)
        return self.pairings[limit, radii]

    def whole_set(self, value: float, n: int | None = None, *, with_reference: bool = True, fitted: str = "") -> Score:
        """A value that rests on whole sets. `fitted` names the output for which a file's statistics may serve."""
        sides = [self.samples, self.reference] if with_reference else [self.samples]
        sizes = [side.fitted_count if fitted in side.stated else len(side) for side in sides]
        n = sizes[0] if n is None else n
        # Statistics that do not state their n give 0.
        smaller_side = min(filter(None, [n, *sizes]), default=None)
        return Score(value, n, left_out=sum(len(side.unreadable) for side in sides), smaller_side=smaller_side)

    def frechet(self, output: str, *, with_error: bool = False) -> Result:
        """The Fréchet distance in one of the encoder's outputs, from samples or from statistics."""
        real, samples = self.reference, self.samples
        for side, lacks, name in ((samples, self.lacks_samples, "set"), (real, self.lacks_reference, "reference")):
            if side.gaussian_of(output) is None:
                return lacks(2) or Undefined(f"the {name} holds features, not pictures", len(samples))
        rows = samples.features if with_error and output not in samples.stated else None
        score = fid_score(real.gaussian_of(output), samples.gaussian_of(output), rows)  # type: ignore[arg-type]
        return replace(
            self.whole_set(score.value, fitted=output), standard_error=score.standard_error, per_sample=score.per_sample
        )

    def of_pairs(self, pairing: Pairing, value: float, per_sample: Columns | None = None) -> Score:
        score = self.whole_set(value, pairing.sizes[1])
        return replace(score, smaller_side=min(pairing.sizes), per_sample=per_sample or {})

    def share_of_pairs(
        self, pairing: Pairing, hits: np.ndarray, owner: EncodedSet, per_sample: Columns | None = None
    ) -> Score:
        """The share of one side's samples. Its unreadable ones count as misses; a subset takes its proportion."""
        count, total = int(hits.sum()), len(hits) + math.ceil(len(owner.unreadable) * len(hits) / len(owner))
        score = self.of_pairs(pairing, count / total, per_sample)
        return replace(
            score, count=count, total=total, independent=False, left_out=score.left_out - len(owner.unreadable)
        )

    def share_of_all(self, count: int, *, independent: bool = True) -> Result:
        """For what needs no network, and so counts the whole set even where the rest uses a subset."""
        if not self.samples.whole:
            return Undefined(f"the set {_ONLY_STATISTICS}")
        return Score.share(count, len(self.samples.whole), independent=independent)

    def share_equal_to(self, real: EncodedSet) -> Result:
        samples = self.samples
        if samples.whole and not real.whole:
            return Undefined(f"the reference {_ONLY_STATISTICS}", len(samples.whole))
        if samples.whole and bool(samples.given.images) != bool(real.given.images):
            return Undefined("pictures cannot be compared with features exactly", len(samples.whole))
        return self.share_of_all(sum(entry.key in real.keys for entry in samples.whole))

    def share_of_search(self, count: int) -> Result:
        """On a subset, such a share says as little as a whole-set metric does."""
        samples = self.samples
        return Score.share(
            count,
            samples.total,
            independent=False,
            left_out=len(self.search.training.unreadable),
            smaller_side=len(samples) if samples.total < len(samples.whole) else None,
        )
