"""The checks that run whatever the gates and metrics are: copies, unreadable samples, equal draws and candidates."""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from reportgen.core.hashing import array_digest
from reportgen.core.results import Check, Hold, Measurement, Section
from reportgen.core.text import listed
from reportgen.metrics.copying import closeness
from reportgen.metrics.rows import Rows

MOST_COPIES = 0.01
UNREADABLE = Check(above=0.05, finding="are unreadable or hold NaN")
TRAINING_COPIES, REFERENCE_COPIES = "training_copies", "reference_copies"
_FAR_MORE, _SIGNIFICANCE = 3, 0.001
_PROBES = 200
_MOST_OVERLAP = 0.1


class Rate(NamedTuple):
    hits: int
    total: int

    @property
    def share(self) -> float:
        return self.hits / self.total if self.total else 0.0

    def exceeds(self, usual: "Rate") -> bool:
        """Whether the odds are several times the usual ones, and chance does not explain that (Fisher's test)."""
        if self.share * (1 - usual.share) <= _FAR_MORE * usual.share * (1 - self.share):
            return False
        from scipy.stats import hypergeom

        return hypergeom.sf(self.hits - 1, self.total + usual.total, self.hits + usual.hits, self.total) < _SIGNIFICANCE

    def __str__(self) -> str:
        return f"{self.hits:,} of {self.total:,} ({self.share:.1%})"


def usual_exact_rate(unseen: Rate, training_size: int, distinct: int) -> Rate:
    """How often honest samples equal a training sample, given how often unseen real ones do.

    That happens only in discrete data, where the training set repeats itself too. Any more is a leak.
    """
    repeating = min(1.0, 2 * (training_size - distinct) / training_size) if training_size else 0
    return Rate(min(unseen.hits, round(repeating * unseen.total)), unseen.total)


def sample_ids(contents: Iterable[str | bytes]) -> np.ndarray:
    """A number for each sample, equal for equal contents."""
    encoded = (content.encode() if isinstance(content, str) else content for content in contents)
    return np.fromiter((zlib.crc32(data) << 32 | zlib.adler32(data) for data in encoded), np.uint64)


class Checks:
    def __init__(self, section: Section, caution: Callable[[str], None]) -> None:
        self._section, self._caution = section, caution
        self._draws: defaultdict[str, dict[str, np.ndarray]] = defaultdict(dict)
        self._probes: defaultdict[str, list[np.ndarray]] = defaultdict(list)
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
        if rate.share > MOST_COPIES and (not (usual and usual.hits) or rate.exceeds(usual)):
            self.hold(candidate, check, f"of its samples, {rate} are copies from {source}")

    def near_copies(self, candidate: str, check: str, source: str, rate: Rate, usual: Rate) -> None:
        """`usual` is how often real samples that copy nothing come as near."""
        if rate.share > MOST_COPIES and usual.total and rate.exceeds(usual):
            reason = f"of the samples checked, {rate} are near copies from {source}, against {usual} of real ones"
            self.hold(candidate, check, reason)

    def is_new_draw(self, candidate: str, ids: np.ndarray, rows: Rows | None = None) -> bool:
        """Whether to record a draw, given a number for each of its samples. Their order plays no part.

        With a vector for each sample, a draw that was saved again with rounding is known too.
        """
        ids, earlier = np.sort(ids), self._draws[candidate]
        if (digest := array_digest(ids)) in earlier:
            self._caution(f"Some draws of {candidate} hold the same samples, and count as one.")
            return False
        is_shared = any(
            np.isin(small, large).mean() > _MOST_OVERLAP for small, large in _by_size(ids, earlier.values())
        )
        if is_shared or (rows is not None and any(_reappear(probes, rows) for probes in self._probes[candidate])):
            self.overlapping.add(candidate)
            self._caution(f"The draws of {candidate} share samples, so they are no replicates and give no interval.")
        earlier[digest] = ids
        if rows is not None and rows.shape[0]:
            self._probes[candidate].append(rows[:: math.ceil(rows.shape[0] / _PROBES)])
        return True

    def point_out_equal_candidates(self) -> None:
        groups = defaultdict(list)
        for candidate, draws in self._draws.items():
            groups[frozenset(draws)].append(candidate)
        for names in sorted(sorted(names) for names in groups.values() if len(names) > 1):
            self._caution(f"{listed(names)} hold the same samples.")


def _reappear(probes: np.ndarray, rows: Rows) -> bool:
    if rows.shape[0] <= 2 or rows.shape[1] != probes.shape[1]:
        return False
    # In few dimensions, a nearest neighbour often stands out by chance.
    return bool(np.mean(closeness(probes, rows).ratio < (0.3 if rows.shape[1] > 16 else 0.02)) > 0.5)


def _by_size(ids: np.ndarray, others: Iterable[np.ndarray]) -> Iterable[list[np.ndarray]]:
    return (sorted((ids, other), key=len) for other in others if len(ids) and len(other))
