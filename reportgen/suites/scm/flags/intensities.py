"""The laws of the flags' pixels. Row 0 of every array is for dark squares and row 1 for bright ones."""

import functools

import numpy as np
from scipy.special import betainc, ndtr

LEVELS = np.arange(256)


@functools.cache
def published_laws() -> np.ndarray:
    """The probability of each grey level under 8 + 192·Beta(2, 4) and 96 + 152·Beta(4, 2), rounded."""
    edges = np.arange(257) - 0.5
    laws = ((2, 4, 8, 192), (4, 2, 96, 152))
    return np.diff([betainc(a, b, ((edges - low) / span).clip(0, 1)) for a, b, low, span in laws])


def with_noise(laws: np.ndarray, noise: float) -> np.ndarray:
    """The laws after Gaussian noise, rounding and clipping."""
    below = ndtr((LEVELS[:-1] + 0.5 - LEVELS[:, None]) / noise)
    return laws @ np.diff(below, prepend=0, append=1)


def quantile_table(laws: np.ndarray) -> np.ndarray:
    """The grey level for each 16-bit random number."""
    shares = (np.arange(1 << 16) + 0.5) / (1 << 16)
    return np.array([np.searchsorted(law.cumsum(), shares) for law in laws], np.uint8)
