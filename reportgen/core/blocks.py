"""Means over the same units, such as reference pictures or prompts, whose shared noise cancels in a difference.

The units are dealt into blocks by their hashes, and a measurement keeps each block's jackknife pseudo-value. That is
little enough to save, so any two candidates or reports can be compared later. With a unit in each block, the
interval is that of Student's paired test.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from reportgen.core.hashing import digest_of
from reportgen.core.intervals import error_interval
from reportgen.core.results import Measurement

_MOST_BLOCKS = 100
_SKETCH, _SAME_UNITS = 32, 0.8
_LAST_DIGITS = 1e-6
"""Relative. Another batch or order moves a value by this much, and steadily enough to pass for a gain."""

Error = tuple[float, float]
"""A standard error and its degrees of freedom."""


def in_blocks(units: Sequence[str], values: np.ndarray) -> dict[str, Any]:
    """The fields of a score that is the mean of `values`. Values of one unit stay together."""
    ordered = sorted({*units}, key=digest_of)
    if (count := min(len(ordered), _MOST_BLOCKS)) < 2:
        return {}
    block_of = {unit: place % count for place, unit in enumerate(ordered)}
    blocks = [block_of[unit] for unit in units]
    sums, sizes = np.bincount(blocks, values), np.bincount(blocks)
    without = (sums.sum() - sums) / (len(values) - sizes)
    return {
        "units": digest_of(ordered)[:16],
        "blocks": (count * sums.sum() / len(values) - (count - 1) * without).tolist(),
    }


def sketch_of(units: Iterable[str]) -> list[str]:
    """Their least hashes, from which the overlap of two sets of units can be estimated (a bottom-k MinHash)."""
    return heapq.nsmallest(_SKETCH, {digest_of(unit)[:8] for unit in units})


def have_other_units(first: Measurement, second: Measurement) -> bool:
    """Whether two means are largely over different pictures or prompts."""
    if not (first.sketch and second.sketch):
        return False
    least = sorted({*first.sketch, *second.sketch})[:_SKETCH]
    return sum(mark in first.sketch and mark in second.sketch for mark in least) < _SAME_UNITS * len(least)


def _over_blocks(values: np.ndarray) -> Error:
    return float(values.std(ddof=1)) / math.sqrt(len(values)), len(values) - 1


def _together(errors: Sequence[Error]) -> Error:
    """Of a sum of independent terms, after Welch and Satterthwaite."""
    total = math.hypot(*(error for error, _ in errors))
    return total, 1 / sum((error / total) ** 4 / freedom for error, freedom in errors) if total else errors[0][1]


def pooled_blocks(draws: Sequence[Measurement]) -> dict[str, Any]:
    """The fields of the mean of draws. Where all have the same units, the error is over units and draws."""
    if not draws[0].units or len({draw.units for draw in draws}) > 1:
        return {"units": None, "blocks": []}
    blocks = np.mean([draw.blocks for draw in draws], axis=0)
    error, freedom = _together([_over_blocks(blocks), _over_blocks(np.array([draw.value for draw in draws]))])
    return {"blocks": blocks.tolist(), "standard_error": error, "degrees_of_freedom": freedom}


def paired_interval(
    first: Measurement, second: Measurement, level: float = 0.95, scale: float = 1
) -> tuple[float, float] | None:
    """Of `first - scale × second`. None unless both are means over the same units."""
    if not first.units or first.units != second.units or first.value is None or second.value is None:
        return None
    errors = [_over_blocks(np.array(first.blocks) - scale * np.array(second.blocks))]
    errors += [_over_blocks(np.array(side.draws) * by) for side, by in ((first, 1), (second, scale)) if side.draws]
    low, high = error_interval(first.value - scale * second.value, *_together(errors), level)
    rounding = first.rounding + second.rounding + _LAST_DIGITS * abs(first.value)
    return low - rounding, high + rounding
