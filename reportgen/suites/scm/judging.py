"""From a set's readings to the rules that each image keeps."""

import math
from collections.abc import Mapping

import numpy as np

from reportgen.suites.scm.checker import FALSE_ALARM, Checker
from reportgen.suites.scm.reading import Readings

_MOST_WIDENING = 3.0
_BLOCK = 2048


def learnt_limits(checker: Checker, reference: Readings) -> dict[str, float]:
    """Widen each tolerance until it passes all but FALSE_ALARM of the reference. None is ever narrowed.

    Scores far beyond the bulk come from images that are really broken, and must not teach the checker to pass them.
    """
    limits = dict(checker.limits)
    for rule, limit in checker.limits.items():
        scores = np.sort(reference.columns[rule])
        median, high = np.quantile(scores, (0.5, 0.9))
        fence = min(median + 4 * (high - median), _MOST_WIDENING * limit)
        if limit and (scores := scores[scores <= fence]).size:
            rank = min(math.ceil((len(scores) + 1) * (1 - FALSE_ALARM)), len(scores))
            limits[rule] = max(limit, float(scores[rank - 1]))
    return limits


def rules_kept(readings: Readings, limits: Mapping[str, float]) -> dict[str, np.ndarray]:
    """For `valid` and each rule, whether each image of the whole set keeps it."""
    kept = {rule: np.zeros(len(readings.names), bool) for rule in limits}
    for rule, limit in limits.items():
        kept[rule][readings.positions] = readings.columns[rule] <= limit
    return {"valid": np.all(list(kept.values()), axis=0), **kept}


def worst_rows(readings: Readings, limits: Mapping[str, float], count: int) -> list[tuple[int, str]]:
    """Rows of the worst images, taking the broken rules in turn so that each is shown."""
    queues = {}
    for rule, limit in limits.items():
        scores = readings.columns[rule]
        queues[rule] = [int(row) for row in np.argsort(-scores, kind="stable")[:count] if scores[row] > limit]
    chosen: dict[int, str] = {}
    for _ in range(count):
        for rule, queue in queues.items():
            if (row := next((row for row in queue if row not in chosen), None)) is not None:
                chosen[row] = rule
    return list(chosen.items())[:count]


def repeated_rows(signatures: np.ndarray, training: np.ndarray, distance: float) -> np.ndarray:
    """For each signature, the row of the training signature that it repeats, or -1."""
    found = np.full(len(signatures), -1)
    for start in range(0, len(signatures), _BLOCK):
        # Centred bytes keep every sum below 2^24, where float32 is exact.
        block = signatures[start : start + _BLOCK].astype(np.float32) - 128
        best = (np.vecdot(block, block).astype(float) - distance**2 * block.shape[1]) / 2
        for offset in range(0, len(training), _BLOCK):
            others = training[offset : offset + _BLOCK].astype(np.float32) - 128
            closeness = block @ others.T
            closeness -= np.vecdot(others, others) / 2
            nearest = closeness.argmax(axis=1)
            value = closeness[np.arange(len(block)), nearest]
            found[start : start + _BLOCK][value > best] = nearest[value > best] + offset
            best = np.maximum(best, value)
    return found
