"""Near copies of a real set, judged against how near that set's own samples come to each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.inputs.listings import Entry, content_order
from reportgen.inputs.outlines import OutlineRows, mirrored, normalised, stacked
from reportgen.metrics.copying import CLEAR_COPY, NEXT_NEIGHBOURS, Closeness, closeness
from reportgen.metrics.distances import Backend
from reportgen.metrics.rows import Rows
from reportgen.suites.checks import Rate
from reportgen.suites.images.sets import EncodedSet

_CHECKED, _SCREENED = 1000, 200
_FEW = 16
_MOST_NEAR = 0.05
"""Datasets hold near duplicates of their own, so a few are no sign of copying."""


@dataclass
class Overlap:
    """It needs no holdout set. Between pictures it needs no network either, and so sees past `samples`."""

    real: EncodedSet
    backend: Backend
    seed: int

    def _outlines_of(self, entries: Sequence[Entry]) -> list[bytes]:
        return [entry.outline for entry in content_order([e for e in entries if not e.problem], self.seed)]

    @cached_property
    def _outlines(self) -> OutlineRows:
        return OutlineRows(stacked(list(dict.fromkeys(self._outlines_of(self.real.whole)))))

    def _closeness(self, rows: np.ndarray, known: Rows) -> Closeness:
        plain = closeness(rows, known, self.backend)
        return (
            plain.or_closer(closeness(mirrored(rows), known, self.backend)) if isinstance(known, OutlineRows) else plain
        )

    def in_features(self, samples: EncodedSet, rows: Sequence[int]) -> np.ndarray:
        """Which of some samples are copies, by their features alone."""
        if not rows or len(self.real.distinct_rows) <= NEXT_NEIGHBOURS + 1:
            return np.zeros(len(rows), bool)
        return self._closeness(samples.features[list(rows)], self.real.distinct_features).ratio < CLEAR_COPY

    def rates(self, samples: EncodedSet) -> tuple[Rate, Rate] | None:
        """Where many of a seeded subset are near copies: their rate, and that of the real samples they lie nearest to.

        Exact copies are left to their own check.
        """
        known: Rows
        if self.real.given.images and samples.given.images:
            outlines = self._outlines_of([entry for entry in samples.whole if entry.key not in self.real.keys])
            rows, known = normalised(stacked(outlines[:_CHECKED])), self._outlines
        elif self.real.entries and samples.entries:
            new = [row for row, entry in enumerate(samples.entries[:_CHECKED]) if entry.key not in self.real.keys]
            rows, known = samples.features[new], self.real.distinct_features
        else:
            return None
        if not len(rows) or known.shape[0] <= NEXT_NEIGHBOURS + 1:
            return None
        # A set with over 5% shows fewer than two among 200 once in 2,000 times.
        if len(rows) > _SCREENED and (self._closeness(rows[:_SCREENED], known).ratio < CLEAR_COPY).sum() < 2:
            return None
        found = self._closeness(rows, known)
        if np.mean(found.ratio < CLEAR_COPY) <= _MOST_NEAR:
            return None
        # Some parts of the data are more crowded than others, so the baseline comes from the parts that were sampled.
        nearby = known[found.row.astype(np.int64)]
        own = closeness(nearby, known, self.backend, skip_nearest=True)
        own = own.or_closer(closeness(mirrored(nearby), known, self.backend)) if isinstance(known, OutlineRows) else own
        usual = np.where(own.is_twin, 1.0, own.ratio)
        # In few dimensions a nearest neighbour often stands out by chance, so a copy must stand out far more.
        limit = min(CLEAR_COPY, float(np.quantile(usual, _MOST_NEAR)) / 2) if known.shape[1] <= _FEW else CLEAR_COPY
        rate = Rate(int((found.ratio < limit).sum()), len(rows))
        return (rate, Rate(int((usual < limit).sum()), len(nearby))) if rate.share > _MOST_NEAR else None
