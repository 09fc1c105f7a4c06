"""Whether a value got worse by more than two draws of one model would differ."""

import math

from reportgen.core.blocks import paired_interval
from reportgen.core.intervals import difference_interval, error_interval, interval_of, wilson_interval
from reportgen.core.results import About, Measurement
from reportgen.core.sizes import BIAS_CORRECTED, is_census

_DESIGN_EFFECT = 4
"""Samples that share neighbours, as in recall, are taken to say as much as a quarter as many independent ones."""
_FACTOR = 1.5
"""For a deciding value whose noise is unknown."""
_FID_FACTOR = 2
"""Few samples or draws give an interval so wide that it would excuse anything."""


def _share_interval(found: Measurement, level: float) -> tuple[float, float]:
    weight = 1 if found.independent else 1 / _DESIGN_EFFECT
    return wilson_interval((found.count or 0) * weight, (found.total or 0) * weight, level)


def _error(found: Measurement) -> tuple[float, float] | None:
    """The standard error and its degrees of freedom. The spread over splits overstates the error, which is safe."""
    error = found.spread if found.standard_error is None else found.standard_error
    return None if error is None else (error, found.degrees_of_freedom or math.inf)


def _change_interval(old: Measurement, new: Measurement, level: float) -> tuple[float, float] | None:
    before, now = old.value or 0, new.value or 0
    if paired := paired_interval(new, old, level):
        return paired
    if old.clusters and new.clusters and (ours := interval_of(new, level)) and (theirs := interval_of(old, level)):
        return difference_interval(now, ours, before, theirs)
    if old.total and new.total:
        return difference_interval(now, _share_interval(new, level), before, _share_interval(old, level))
    errors = list(filter(None, map(_error, (old, new))))
    if not errors:
        return None
    if len(errors) == 1:  # Were nothing changed, the side without an error would have that of the other.
        (error, freedom), draws = errors[0], max(len(old.draws), len(new.draws), 1)
        return error_interval(now - before, error * math.sqrt(1 + draws), freedom, level)
    variance = sum(error**2 for error, _ in errors)
    unevenness = sum(error**4 / freedom for error, freedom in errors)  # Welch and Satterthwaite.
    return error_interval(now - before, math.sqrt(variance), variance**2 / unevenness if unevenness else None, level)


def _factor(before: float, now: float) -> float:
    smaller, greater = sorted((abs(before), abs(now)))
    return greater / smaller if before * now > 0 else math.inf


def is_worse(old: Measurement, new: Measurement, metric: About, level: float, *, decides: bool) -> bool | None:
    """None where the value moved the wrong way and nothing tells its noise. `decides`: it ranks or is gated."""
    before, now = old.value or 0, new.value or 0
    if (
        old.agrees_with(new)
        or abs(now - before) <= old.rounding + new.rounding
        or metric.merit(now) >= metric.merit(before)
    ):
        return False
    if is_census(new) or (new.metric == "fid" and _factor(before, now) >= _FID_FACTOR):
        return True
    if interval := _change_interval(old, new, level):
        return not interval[0] <= 0 <= interval[1]
    if metric.kind == "count":
        return True
    if new.metric == "fid" or (decides and new.metric not in BIAS_CORRECTED):
        return _factor(before, now) >= _FACTOR
    return None
