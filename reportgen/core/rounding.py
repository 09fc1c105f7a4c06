"""How far mixed precision may move a value from its float32 one."""

import math
from typing import Literal

from reportgen.core.results import Measurement

Arithmetic = Literal["float32", "bf16", "fp16"]
MOST_FEATURE_ERROR: dict[Arithmetic, float] = {"bf16": 0.025, "fp16": 0.005}
"""Relative. A run whose own pictures show more uses float32, so that the allowance below holds."""
MOST_SPREAD_ERROR: dict[Arithmetic, float] = {"bf16": 0.075, "fp16": 0.015}
"""The same, relative to how the reference's pictures differ from each other."""
_RELATIVE: dict[Arithmetic, float] = {"bf16": 0.005, "fp16": 0.001}
_LEAST_SIZES = {"fid_excess": 10, "fid_inf": 10, "ct": 10, "density": 1}
"""A difference, a z-score or a count of neighbours is no more exact for being near zero."""


def rounding_error(found: Measurement, arithmetic: Arithmetic) -> float:
    """Rounded weights shift a value in proportion. Rounded activations add noise, a part of the sampling error."""
    if arithmetic == "float32" or found.value is None:
        return 0
    relative = _RELATIVE[arithmetic]
    if found.total:  # Samples near a threshold fall on its other side.
        spread = math.sqrt(found.value * (1 - found.value))
        least = (4 if spread else 2) / found.total
        return max(spread * (relative + 12 * math.sqrt(relative / found.total)), least)
    size = max(abs(found.value), _LEAST_SIZES.get(found.metric, 0))
    noise = found.standard_error or 3 * size / math.sqrt(found.n or 1)
    return relative * size + math.sqrt(relative) * noise
