"""The checks that run whatever the gates and metrics are: copies, unreadable samples, equal draws and candidates."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from reportgen.core.hashing import array_digest
from reportgen.core.results import Check, Hold, Measurement, Section
from reportgen.core.text import listed

MOST_COPIES = 0.01
UNREADABLE = Check(above=0.05, finding="are unreadable or hold NaN")
TRAINING_COPIES, REFERENCE_COPIES = "training_copies", "reference_copies"
_FAR_MORE, _SIGNIFICANCE = 3, 0.001
_MOST_EXCUSED = 0.1
"""Unseen real samples that match more often than this are not unseen, and excuse nothing beyond it."""
_MOST_OVERLAP = 0.1


class Rate(NamedTuple):
    hits: int
    total: int

    @property
    def share(self) -> float:
        return self.hits / self.total if self.total else 0.0

    def exceeds(self, usual: "Rate") -> bool:
        """Whether this rate is several times the usual one, and chance does not explain that."""
        from scipy.special import bdtrc

        # Given the sum of two counts at one rate, each is binomial.
        chance = bdtrc(self.hits - 1, self.hits + usual.hits, self.total / (self.total + usual.total))
        return self.share > _FAR_MORE * usual.share and chance < _SIGNIFICANCE

    def __str__(self) -> str:
        return f"{self.hits:,} of {self.total:,} ({self.share:.1%})"


def sample_ids(contents: Iterable[str | bytes]) -> np.ndarray:
    """A number for each sample, equal for equal contents."""
    encoded = (content.encode() if isinstance(content, str) else content for content in contents)
    return np.fromiter((zlib.crc32(data) << 32 | zlib.adler32(data) for data in encoded), np.uint64)


class Checks:
    def __init__(self, section: Section, caution: Callable[[str], None]) -> None:
        self._section, self._caution = section, caution
        self._draws: defaultdict[str, dict[str, np.ndarray]] = defaultdict(dict)
        self.overlapping: set[str] = set()
        """The candidates whose draws share samples, and so give no interval."""

    def hold(self, candidate: str, check: str, reason: str) -> None:
        """Keep a candidate at `review`. Each check gives its first reason."""
        if not any((hold.candidate, hold.check) == (candidate, check) for hold in self._section.holds):
            self._section.holds.append(Hold(candidate=candidate, check=check, reason=reason))

    def measured(self, found: Measurement) -> None:
        """Apply the limit that a share's metric declares."""
        check = self._section.metrics[found.metric].check
        if check and found.count and found.total and (rate := Rate(found.count, found.total)).share > check.above:
            self.hold(found.candidate, found.metric, f"of its samples, {rate} {check.finding}")

    def exact_copies(self, candidate: str, check: str, source: str, rate: Rate, usual: Rate | None = None) -> None:
        """`usual` is how often unseen real samples equal one of the source, as they may where the data is discrete."""
        if rate.share <= MOST_COPIES:
            return
        if usual and usual.hits:
            usual = Rate(min(usual.hits, max(1, int(_MOST_EXCUSED * usual.total))), usual.total)
            if not rate.exceeds(usual):
                return
        self.hold(candidate, check, f"of its samples, {rate} are copies from {source}")

    def near_copies(self, candidate: str, check: str, source: str, rate: Rate, usual: Rate) -> None:
        """`usual` is how often real samples that copy nothing come as near."""
        if rate.share > MOST_COPIES and usual.total and rate.exceeds(usual):
            reason = f"of the samples checked, {rate} are near copies from {source}, against {usual} of real ones"
            self.hold(candidate, check, reason)

    def is_new_draw(self, candidate: str, ids: np.ndarray) -> bool:
        """Whether to record a draw, given a number for each of its samples. Their order plays no part."""
        ids, earlier = np.sort(ids), self._draws[candidate]
        if (digest := array_digest(ids)) in earlier:
            self._caution(f"Some draws of {candidate} hold the same samples, and count as one.")
            return False
        if any(np.isin(small, large).mean() > _MOST_OVERLAP for small, large in _by_size(ids, earlier.values())):
            self.overlapping.add(candidate)
            self._caution(f"The draws of {candidate} share samples, so they are no replicates and give no interval.")
        earlier[digest] = ids
        return True

    def point_out_equal_candidates(self) -> None:
        groups = defaultdict(list)
        for candidate, draws in self._draws.items():
            groups[frozenset(draws)].append(candidate)
        for names in sorted(sorted(names) for names in groups.values() if len(names) > 1):
            self._caution(f"{listed(names)} hold the same samples.")


def _by_size(ids: np.ndarray, others: Iterable[np.ndarray]) -> Iterable[list[np.ndarray]]:
    return (sorted((ids, other), key=len) for other in others if len(ids) and len(other))
