"""Near copies of a real set, judged against how near that set's own samples come to each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.inputs.listings import Entry, content_order
from reportgen.inputs.outlines import mirrored, normalised, stacked
from reportgen.metrics.copying import NEXT_NEIGHBOURS, closeness
from reportgen.metrics.rows import Rows
from reportgen.metrics.tiles import Backend
from reportgen.suites.checks import Rate
from reportgen.suites.images.sets import EncodedSet

_CHECKED = 1000
_CLEAR_COPY = 0.5
"""The distance ratio below which a sample is a copy beyond doubt, unless real ones often get there too."""


@dataclass(frozen=True)
class _Outlines:
    """Normalised only when asked for, since floats take four times the memory."""

    pixels: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def __getitem__(self, rows: object, /) -> np.ndarray:
        return normalised(self.pixels[rows])  # type: ignore[call-overload]


@dataclass
class Overlap:
    """It needs no holdout set. Between pictures it needs no network either, and so sees past `samples`."""

    real: EncodedSet
    backend: Backend
    seed: int

    def _outlines_of(self, entries: Sequence[Entry]) -> list[bytes]:
        return [entry.outline for entry in content_order([e for e in entries if not e.problem], self.seed)]

    @cached_property
    def _outlines(self) -> _Outlines:
        return _Outlines(stacked(list(dict.fromkeys(self._outlines_of(self.real.whole)))))

    def _by_pictures(self, made: EncodedSet) -> bool:
        return bool(self.real.given.images and made.given.images)

    def _copies(self, rows: np.ndarray, known: Rows, *, are_known: bool = False) -> np.ndarray:
        if known.shape[0] <= NEXT_NEIGHBOURS + 1 or not len(rows):
            return np.zeros(len(rows), bool)
        found = closeness(rows, known, self.backend, skip_nearest=are_known).ratio < _CLEAR_COPY
        if isinstance(known, _Outlines):
            found |= closeness(mirrored(rows), known, self.backend).ratio < _CLEAR_COPY
        return found

    def in_features(self, made: EncodedSet, rows: Sequence[int]) -> np.ndarray:
        """Which of some samples are copies, by their features alone."""
        if not (self.real.entries and rows):
            return np.zeros(len(rows), bool)
        return self._copies(made.features[list(rows)], self.real.distinct_features)

    def rate(self, made: EncodedSet) -> Rate:
        """Of a seeded subset of the samples. Exact copies are left to their own check."""
        if self._by_pictures(made):
            outlines = self._outlines_of([entry for entry in made.whole if entry.key not in self.real.keys])
            found = self._copies(normalised(stacked(outlines[:_CHECKED])), self._outlines)
        else:
            rows = [row for row, entry in enumerate(made.entries[:_CHECKED]) if entry.key not in self.real.keys]
            found = self.in_features(made, rows)
        return Rate(int(found.sum()), len(found))

    def usual_rate(self, made: EncodedSet) -> Rate:
        """The same for the real set's own samples, each against the others."""
        known: Rows = self._outlines if self._by_pictures(made) else self.real.distinct_features
        found = self._copies(known[:_CHECKED], known, are_known=True)
        return Rate(int(found.sum()), len(found))
