"""Looking for copies of the training set, sample by sample."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from PIL import Image

from reportgen import metrics
from reportgen.inputs.listings import Entry
from reportgen.inputs.outlines import SIDE, mirrored, normalised
from reportgen.metrics.copying import Closeness, authentic, closeness, flag_threshold
from reportgen.networks.encoders import Encoder
from reportgen.networks.preprocessing import Preprocessing
from reportgen.suites.checks import TRAINING_COPIES, Rate
from reportgen.suites.images.scoring import Scorer
from reportgen.suites.images.sets import EncodedSet, GivenSet

FLAG_RATE = 0.01
SOURCE = "the training set"
_LEAST_TRAINING, _LEAST_HOLDOUT = 11, 20


def _outline(batch: np.ndarray) -> np.ndarray:
    """Small grey pixels without their brightness and contrast."""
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


class CopySearch:
    """The training set as seen by one encoder and, where there are pictures, by their outlines."""

    def __init__(
        self,
        scorer: Scorer,
        training: EncodedSet,
        holdout: EncodedSet | None,
        outline: Callable[[EncodedSet], np.ndarray | None],
    ) -> None:
        self._scorer, self.training, self._holdout, self._outline = scorer, training, holdout, outline
        self._keys = training.keys
        self._rows = training.distinct_rows
        self._usual = Rate(0, 0)
        self.thresholds: list[float] | None = None
        self.expected_rate: float | None = None
        self.obstacle = (
            None if len(self._rows) >= _LEAST_TRAINING else f"it needs at least {_LEAST_TRAINING} training images"
        )
        if self.obstacle:
            return
        self._features = training.distinct_features
        outlines = outline(training)
        self._outlines = None if outlines is None else outlines[self._rows]
        if holdout is not None:
            self._calibrate(holdout)

    def _views(self, samples: EncodedSet) -> list[Closeness]:
        backend = self._scorer.backend
        views = [closeness(samples.features, self._features, backend)]
        if self._outlines is not None and (own := self._outline(samples)) is not None:
            plain, mirror = (closeness(side, self._outlines, backend) for side in (own, mirrored(own)))
            views.append(Closeness(*np.where(mirror.ratio < plain.ratio, mirror, plain)))
        return views

    def _calibrate(self, holdout: EncodedSet) -> None:
        distinct = holdout.distinct_rows
        unseen = [row for row in distinct if holdout.entries[row].key not in self._keys]
        if leaked := len(distinct) - len(unseen):
            self._scorer.recorder.caution(
                f"The holdout set shares {leaked:,} of its images with the training set; "
                "they were left out of the calibration."
            )
        if len(unseen) >= _LEAST_HOLDOUT:
            views = self._views(holdout)
            found = [flag_threshold(view.ratio[unseen], FLAG_RATE / len(views)) for view in views]
            self.thresholds, self.expected_rate = [threshold for threshold, _ in found], sum(rate for _, rate in found)
            self._usual = Rate(round(self.expected_rate * (len(unseen) + 1)), len(unseen))

    def is_exact(self, entries: list[Entry]) -> np.ndarray:
        return np.array([entry.key in self._keys for entry in entries], bool)

    def check_exact(self, candidate: str, made: EncodedSet) -> None:
        def rate_of(samples: EncodedSet) -> Rate:
            return Rate(int(self.is_exact(samples.whole).sum()), len(samples.whole))

        # A holdout set that is too small to calibrate, or lies wholly in the training set, excuses nothing.
        usual = rate_of(self._holdout) if self._holdout and self.thresholds else None
        self._scorer.recorder.checks.exact_copies(candidate, TRAINING_COPIES, SOURCE, rate_of(made), usual)

    def search(self, candidate: str, made: EncodedSet, wanted: Collection[str]) -> Suspects | None:
        recorder, name, qualifiers = self._scorer.recorder, self._scorer.name, self._scorer.qualifiers
        if reason := self.obstacle or (None if made.entries else "the set has no readable samples"):
            for key in (key for key in ("near_copies", "authpct", "ct") if key in wanted):
                recorder.undefined(candidate, key, reason, len(made), name)
            return None
        qualifiers |= {"left_out": len(self.training.unreadable), "independent": False}
        if made.total < len(made.whole):
            qualifiers["smaller_side"] = len(made)
        views = self._views(made)
        ratios = np.array([view.ratio for view in views])
        suspicion = ratios / np.maximum(self.thresholds, 1e-12)[: len(views), None] if self.thresholds else ratios
        best = suspicion.argmin(axis=0), np.arange(len(made))
        flagged = (suspicion[best] < 1) | self.is_exact(made.entries) if self.thresholds else None
        if flagged is not None:
            rate = Rate(int((flagged & ~self.is_exact(made.entries)).sum()), len(made))
            recorder.checks.near_copies(candidate, TRAINING_COPIES, SOURCE, rate, self._usual)
        lacking = f"it needs a holdout set of at least {_LEAST_HOLDOUT} images outside the training set"
        if "near_copies" in wanted and flagged is None:
            recorder.undefined(candidate, "near_copies", lacking, len(made), name)
        elif "near_copies" in wanted and flagged is not None:
            recorder.share(candidate, "near_copies", flagged.sum(), made.total, **qualifiers)
        if "authpct" in wanted:
            count = authentic(views[0], self._features, self._scorer.backend).sum()
            recorder.share(candidate, "authpct", count, made.total, **qualifiers)
        if "ct" in wanted:
            value = np.nan
            if self._holdout and self.thresholds and len(made) > 1:
                value = metrics.ct(self._features, self._holdout.features, made.features, recorder.seed)
            if np.isnan(value):
                recorder.undefined(
                    candidate, "ct", "no region holds over 20 samples" if self.thresholds else lacking, len(made), name
                )
            else:
                recorder.value(candidate, "ct", value, len(made), **(qualifiers | {"smaller_side": len(made)}))
        rows = np.array([view.row for view in views], np.int64)[best]
        return Suspects(
            [self.training.entries[row] for row in self._rows[rows]], ratios[best], suspicion[best], flagged
        )


def has_pictures(*sets: GivenSet | None) -> bool:
    return all(given.images for given in sets if given)
