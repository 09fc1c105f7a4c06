"""Looking for copies of the training set, sample by sample."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from reportgen.inputs.listings import Entry
from reportgen.inputs.outlines import SIDE, mirrored, normalised
from reportgen.metrics.copying import CLEAR_COPY, Closeness, closeness, flag_threshold
from reportgen.metrics.distances import Backend
from reportgen.networks.encoders import Encoder
from reportgen.networks.preprocessing import Preprocessing
from reportgen.suites.checks import Rate, usual_exact_rate
from reportgen.suites.images.sets import EncodedSet

FLAG_RATE = 0.01
_MOST_TWINS = 0.04
"""About as many of the test images of common datasets have a near duplicate among the training images."""
_LEAST_TRAINING, _LEAST_HOLDOUT = 11, 20
NO_HOLDOUT = f"it needs a holdout set of at least {_LEAST_HOLDOUT} images outside the training set"


def _outline(batch: np.ndarray) -> np.ndarray:
    """Unlike a listing's outlines, these are not rounded to 8 bits."""
    small = [Image.fromarray(p).convert("F").resize((SIDE, SIDE), Image.Resampling.BILINEAR) for p in batch]
    return normalised(np.stack([np.asarray(image).ravel() for image in small]))


OUTLINES = Encoder("outlines", Preprocessing(f"grey bilinear resize to {SIDE}×{SIDE}", None), function=_outline)


@dataclass(frozen=True)
class Suspects:
    """For each sample of a candidate: its closest training image and how suspect the match is."""

    match: list[Entry]
    ratio: np.ndarray
    suspicion: np.ndarray
    """The ratio over its threshold, so below 1 is flagged. Without a holdout set, the ratio itself."""
    flagged: np.ndarray | None
    in_features: Closeness

    @property
    def are_clear(self) -> np.ndarray | None:
        """A small holdout set gives loose thresholds, which blurry samples can cross without copying."""
        return None if self.flagged is None else self.flagged & (self.ratio < CLEAR_COPY)


class CopySearch:
    """The training set as seen by one encoder and, where there are pictures, by their outlines."""

    def __init__(
        self,
        training: EncodedSet,
        holdout: EncodedSet | None,
        backend: Backend,
        outlines_of: Callable[[EncodedSet], np.ndarray | None],
    ) -> None:
        self.training, self.holdout = training, holdout
        self._backend, self._outlines_of = backend, outlines_of
        self.cautions: list[str] = []
        self.thresholds: list[float] | None = None
        self.expected_rate: float | None = None
        self.usual_rate = self.usual_exact_rate = Rate(0, 0)
        """Of the holdout set. One that is too small to calibrate, or lies wholly in the training set, gives none."""
        self.obstacle = None
        if len(training.distinct_rows) < _LEAST_TRAINING:
            self.obstacle = f"it needs at least {_LEAST_TRAINING} training images"
            return
        outlines = outlines_of(training)
        self._outlines = None if outlines is None else outlines[training.distinct_rows]
        if holdout is not None:
            self._calibrate(holdout)

    def _views(self, samples: EncodedSet) -> list[Closeness]:
        views = [closeness(samples.features, self.training.distinct_features, self._backend)]
        if self._outlines is not None and (own := self._outlines_of(samples)) is not None:
            plain, mirror = (closeness(side, self._outlines, self._backend) for side in (own, mirrored(own)))
            views.append(plain.or_closer(mirror))
        return views

    def _calibrate(self, holdout: EncodedSet) -> None:
        unseen = [row for row in holdout.distinct_rows if holdout.entries[row].key not in self.training.keys]
        if leaked := len(holdout.distinct_rows) - len(unseen):
            self.cautions.append(
                f"The holdout set shares {leaked:,} of its images with the training set; "
                "they were left out of the calibration."
            )
        if len(unseen) >= _LEAST_HOLDOUT:
            views = self._views(holdout)
            # A near duplicate of a training image is as much of a leak, and would set a threshold that flags nothing.
            is_twin = np.any([view.is_twin[unseen] for view in views], axis=0)
            if len(unseen) - is_twin.sum() < _LEAST_HOLDOUT:
                return
            found = [flag_threshold(view.ratio[unseen][~is_twin], FLAG_RATE / len(views)) for view in views]
            self.thresholds = [threshold for threshold, _ in found]
            self.expected_rate = min(1.0, sum(rate for _, rate in found) + float(is_twin.mean()))
            hits = round(sum(rate for _, rate in found) * (len(unseen) + 1))
            self.usual_rate = Rate(hits + min(int(is_twin.sum()), round(_MOST_TWINS * len(unseen))), len(unseen))
            sizes = len(self.training), len(self.training.distinct_rows)
            self.usual_exact_rate = usual_exact_rate(self.exact_rate(holdout), *sizes)

    def is_exact(self, entries: list[Entry]) -> np.ndarray:
        return np.array([entry.key in self.training.keys for entry in entries], bool)

    def exact_rate(self, samples: EncodedSet) -> Rate:
        return Rate(int(self.is_exact(samples.whole).sum()), len(samples.whole))

    def suspects(self, samples: EncodedSet) -> Suspects:
        views = self._views(samples)
        ratios = np.array([view.ratio for view in views])
        suspicion = ratios / np.maximum(self.thresholds, 1e-12)[: len(views), None] if self.thresholds else ratios
        best = suspicion.argmin(axis=0), np.arange(len(samples))
        flagged = (suspicion[best] < 1) | self.is_exact(samples.entries) if self.thresholds else None
        rows = self.training.distinct_rows[np.array([view.row for view in views], np.int64)[best]]
        return Suspects([self.training.entries[row] for row in rows], ratios[best], suspicion[best], flagged, views[0])
