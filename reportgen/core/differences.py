"""Whether two candidates' values differ by more than chance."""

from typing import Literal

from reportgen.core.blocks import have_other_units, paired_interval
from reportgen.core.intervals import interval_of, level_among, wilson_interval
from reportgen.core.results import Measurement, Section
from reportgen.core.sizes import is_census, sizes_mislead

Standing = Literal["better", "worse", "close", "unknown"]

_DESIGN_EFFECT = 3
"""Samples that share neighbours count as this many times fewer. A test simulates precision and recall."""


def _plausible(found: Measurement) -> tuple[float, float] | None:
    value = found.value or 0
    if is_census(found):
        return value, value
    if (interval := interval_of(found)) or not found.total:
        return interval
    size = min(found.total, found.smaller_side or found.n) / _DESIGN_EFFECT
    return wilson_interval(value * size, size)


def standing(section: Section, own: Measurement, other: Measurement) -> Standing:
    """How one value stands to another of the same metric: by the suite's own test, or else by their intervals."""
    metric = section.metrics[own.metric]
    if own.value is None or other.value is None or not metric.better or have_other_units(own, other):
        return "unknown"
    lead = metric.merit(own.value) - metric.merit(other.value)
    apart: Standing = "close" if lead == 0 else "better" if lead > 0 else "worse"
    for pair in section.comparisons:
        if (pair.metric, pair.encoder, {pair.first, pair.second}) == (
            own.metric,
            own.encoder,
            {own.candidate, other.candidate},
        ):
            return "close" if pair.too_close else "unknown" if sizes_mislead(own, other) else apart
    if paired := paired_interval(own, other, level_among(len(section.genuine))):
        return "close" if paired[0] <= 0 <= paired[1] else apart
    first, second = _plausible(own), _plausible(other)
    if sizes_mislead(own, other) or not (first and second):
        return "unknown" if lead else "close"
    return apart if first[0] > second[1] or second[0] > first[1] else "close"
