"""How far mixed precision may move a value from its float32 one."""

import math
from typing import Literal

from reportgen.core.results import Measurement

Arithmetic = Literal["float32", "bf16", "fp16"]
MOST_FEATURE_ERROR: dict[Arithmetic, float] = {"bf16": 0.025, "fp16": 0.005}
"""Relative. A run whose own pictures show more uses float32, so that the allowance below holds."""
_RELATIVE: dict[Arithmetic, float] = {"bf16": 0.005, "fp16": 0.001}
_LEAST_SIZE = 10
"""For a difference or a z-score, which is no more exact for being near zero."""


def rounding_error(found: Measurement, arithmetic: Arithmetic) -> float:
    """Rounded weights shift a value in proportion. Rounded activations add noise, a part of the sampling error."""
    if arithmetic == "float32" or found.value is None:
        return 0
    relative = _RELATIVE[arithmetic]
    if found.total:  # Samples near a threshold fall on its other side.
        spread = math.sqrt(found.value * (1 - found.value))
        return spread and max(spread * (relative + 8 * math.sqrt(relative / found.total)), 2 / found.total)
    size = max(abs(found.value), _LEAST_SIZE * (found.metric in ("fid_excess", "ct")))
    noise = found.standard_error or 3 * size / math.sqrt(found.n or 1)
    return relative * size + math.sqrt(relative) * noise
