"""Joining the files of a gallery that are one source."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet

from reportgen.core.parallel import batched, parallel_map
from reportgen.core.progress import progress
from reportgen.metrics.alignment import SAME_PICTURE, Alignment, align, layout

NEIGHBOURS = (4, 1)
"""How many look-alikes each picture is compared with at a time: by the network's features, and by layout."""

_BLOCK = 256
_ALIGNED_TOGETHER = 32

Evidence = Literal["bytes", "pixels", "receipt", "alignment"]


@dataclass(frozen=True, slots=True)
class Join:
    first: int
    second: int
    evidence: Evidence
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

    def join_equal(self, keys: Sequence[Hashable], evidence: Evidence) -> None:
        """Join the pictures that share a key. An empty key joins nothing."""
        first_with: dict[Hashable, int] = {}
        for position, key in enumerate(keys):
            if key:
                self._join(Join(first_with.setdefault(key, position), position, evidence))

    def join_edited(self, positions: Sequence[int], features: np.ndarray, sketches: Sequence[Image.Image]) -> None:
        """Align each picture with its few nearest strangers, and go on from those that turn out to be copies."""
        if len(positions) < 2:
            return
        layouts = np.stack([layout(sketch) for sketch in sketches])
        views = (_unit(features), _unit(layouts))
        tried: set[tuple[int, int]] = set()
        searching = np.arange(len(positions))
        while len(searching):
            group = np.array([self.groups[position] for position in positions])
            proposed = {
                pair for view, k in zip(views, NEIGHBOURS, strict=True) for pair in _nearest(view, searching, group, k)
            }
            cosine = {pair: float(views[0][pair[0]] @ views[0][pair[1]]) for pair in proposed - tried}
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
            searching = np.array(sorted(joined), int)

    def _join(self, join: Join) -> None:
        if self.groups.merge(join.first, join.second):
            self.joins.append(join)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _nearest(vectors: np.ndarray, rows: np.ndarray, group: np.ndarray, k: int) -> Iterator[tuple[int, int]]:
    """Each row paired with its k most similar rows from other groups, the lower number first."""
    k = min(k, len(vectors))
    for block in np.split(rows, range(_BLOCK, len(rows), _BLOCK)):
        similarity = vectors[block] @ vectors.T
        similarity[group[block, None] == group] = -np.inf
        for row, nearest in zip(block.tolist(), np.argpartition(similarity, -k)[:, -k:].tolist(), strict=True):
            yield from ((min(row, other), max(row, other)) for other in nearest if group[other] != group[row])
