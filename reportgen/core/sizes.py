"""Which values move with the number of samples, and so compare only at the same n."""

from reportgen.core.blocks import have_other_units
from reportgen.core.results import Measurement

BIAS_CORRECTED = {"kid", "fid_excess", "fid_inf"}
"""Whole-set estimates that are free of sample size, or nearly. For a perfect model they lie around zero."""
_BIASED = {"fid", "modes", "prevalence_gap"}
"""Whole-set values that their suites do not always mark with a `smaller_side`."""
_SAME_SIZE = 0.99
"""A last batch that is kept whole does not make another sample size."""


def is_census(found: Measurement) -> bool:
    """A gallery is all there is, not a sample, so its values have neither bias nor noise."""
    return found.suite == "gallery"


def _moves_with_n(found: Measurement) -> bool:
    is_whole_set = found.smaller_side is not None or not found.independent or found.metric in _BIASED
    return is_whole_set and found.metric not in BIAS_CORRECTED and not is_census(found)


def sizes_mislead(first: Measurement, second: Measurement) -> bool:
    """Whether two values of one metric would differ through their n alone, or by the pictures that one leaves out."""
    are_unequal = first.n != second.n and min(first.n, second.n) <= _SAME_SIZE * max(first.n, second.n)
    return are_unequal and (_moves_with_n(first) or _moves_with_n(second) or first.units != second.units)


def incomparable(old: Measurement, new: Measurement) -> str | None:
    """Why a change from one value to the other would say nothing of the model."""
    if sizes_mislead(old, new):
        return f"n went from {old.n:,} to {new.n:,}"
    return "it is a mean over other pictures or prompts" if have_other_units(old, new) else None
