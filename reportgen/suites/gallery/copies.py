"""Joining the files of a gallery that are one source."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from threadpoolctl import threadpool_limits

from reportgen.core.parallel import batched, parallel_map
from reportgen.core.progress import progress
from reportgen.metrics.alignment import SAME_PICTURE, Alignment, align
from reportgen.metrics.dct_descriptors import crop_descriptors, whole_descriptors
from reportgen.metrics.rows import unit_rows

NEIGHBOURS = (3, 2)
"""How many look-alikes each picture is compared with at a time: by the network's features, and by layout."""

_BLOCK = 64
_ALIGNED_TOGETHER = 32

JoinedBy = Literal["bytes", "pixels", "receipt", "alignment"]


@dataclass(frozen=True, slots=True)
class Join:
    first: int
    second: int
    evidence: JoinedBy
    alignment: Alignment | None = None


@dataclass
class Sources:
    """Pictures by their position, merged into groups as the evidence arrives."""

    groups: DisjointSet
    joins: list[Join] = field(default_factory=list)
    compared: list[tuple[float, float]] = field(default_factory=list)
    """The feature cosine and the agreement of every pair that was aligned."""

    @classmethod
    def apart(cls, count: int) -> "Sources":
        return cls(DisjointSet(range(count)))

    def join_equal(self, keys: Sequence[Hashable], evidence: JoinedBy) -> None:
        """Join the pictures that share a key. An empty key joins nothing."""
        first_with: dict[Hashable, int] = {}
        for position, key in enumerate(keys):
            if key:
                self._join(Join(first_with.setdefault(key, position), position, evidence))

    def join_edited(self, positions: Sequence[int], features: np.ndarray, sketches: Sequence[Image.Image]) -> None:
        """Align each picture with its nearest neighbours in other groups, and search again from each copy found."""
        if len(positions) < 2:
            return
        look_alikes = _LookAlikes(features, sketches)
        tried: set[tuple[int, int]] = set()
        searching = list(range(len(positions)))
        while searching:
            group = np.array([self.groups[position] for position in positions])
            proposed = look_alikes.pairs(searching, group)
            cosine = {pair: look_alikes.cosine(*pair) for pair in proposed - tried}
            tried |= proposed
            joined = set()
            with progress("Comparing look-alikes", len(cosine)) as advance:
                # Fixed batches, so that which pairs are skipped does not depend on the number of cores.
                for batch in batched(sorted(cosine, key=lambda pair: (-cosine[pair], pair)), _ALIGNED_TOGETHER):
                    pairs = [(a, b) for a, b in batch if not self.groups.connected(positions[a], positions[b])]
                    alignments = parallel_map(lambda pair: align(sketches[pair[0]], sketches[pair[1]]), pairs)
                    for (a, b), found in zip(pairs, alignments, strict=True):
                        self.compared.append((cosine[a, b], found.agreement))
                        if found.agreement >= SAME_PICTURE:
                            self._join(Join(positions[a], positions[b], "alignment", found))
                            joined |= {a, b}
                    advance(len(batch))
            # Copies crowd each other's neighbourhoods, and may have hidden a further one.
            searching = sorted(joined)

    def _join(self, join: Join) -> None:
        if self.groups.merge(join.first, join.second):
            self.joins.append(join)


class _LookAlikes:
    """Proposes the pairs that are worth aligning, from matrix products of short vectors."""

    def __init__(self, features: np.ndarray, sketches: Sequence[Image.Image]) -> None:
        self._features = unit_rows(features)
        self._sketches = sketches
        self._wholes = np.stack([whole_descriptors(sketch) for sketch in sketches], axis=1)

    def cosine(self, first: int, second: int) -> float:
        return float(self._features[first] @ self._features[second])

    def pairs(self, rows: Sequence[int], group: np.ndarray) -> set[tuple[int, int]]:
        """Each row with its most similar rows from other groups, the lower number first."""
        pairs: set[tuple[int, int]] = set()
        with progress("Finding look-alikes", len(rows)) as advance, threadpool_limits(1):
            for found in parallel_map(lambda block: list(self._nearest(block, group)), batched(rows, _BLOCK)):
                pairs.update(found)
                advance(_BLOCK)
        return pairs

    def _nearest(self, rows: list[int], group: np.ndarray) -> Iterator[tuple[int, int]]:
        for row, by_features in zip(rows, self._features[rows] @ self._features.T, strict=True):
            by_descriptors = (crop_descriptors(self._sketches[row]) @ self._wholes.swapaxes(1, 2)).max(axis=(0, 1))
            others = np.flatnonzero(group != group[row])
            for similarity, k in zip((by_features, by_descriptors), NEIGHBOURS, strict=True):
                nearest = others if len(others) <= k else others[np.argpartition(similarity[others], -k)[-k:]]
                yield from ((min(row, other), max(row, other)) for other in nearest.tolist())
