"""Asking the two digit classifiers about the results."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.ndimage import binary_erosion

from reportgen.inputs.digits import mnist_digits
from reportgen.suites.synthesis.digit_networks import TRAINING_DIGITS, Role, digit_network, probability_of_eight
from reportgen.suites.synthesis.runs import Run
from reportgen.suites.synthesis.targets import DIGIT_SIDE, Target, is_grey

_ROLES: dict[str, Role] = {"target_probability": "classifier", "judge_probability": "judge"}
# Held-out eights reach a correlation of at least 0.62. Discs do too, but they are not made of strokes.
_LEAST_CORRELATION = 0.55
_WIDEST_STROKE, _MOST_SOLID_INK = 6, 0.15


def _standardised(digits: np.ndarray) -> np.ndarray:
    rows = digits.reshape(-1, DIGIT_SIDE**2).astype(np.float32)
    rows -= rows.mean(1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6)


def looks_like_digit(pixels: np.ndarray) -> bool:
    """Light strokes on a dark ground, shaped like some real digit. A classifier would also call a grey cat an 8."""
    if not is_grey(pixels):
        return False
    small = np.asarray(Image.fromarray(pixels).convert("L").resize((DIGIT_SIDE,) * 2, Image.Resampling.BILINEAR))
    ink = small > small.max() / 2
    if binary_erosion(ink, np.ones((_WIDEST_STROKE,) * 2)).sum() > _MOST_SOLID_INK * ink.sum():
        return False
    correlations = _standardised(mnist_digits()[0][:TRAINING_DIGITS]) @ _standardised(small)[0]
    return bool(correlations.max() >= _LEAST_CORRELATION)


class Classifiers:
    """They are trained only if some target is a digit."""

    def __init__(self, targets: Sequence[Target], seed: int) -> None:
        digits = [target for target in targets if looks_like_digit(target.pixels)]
        self.networks = {key: digit_network(role, seed) for key, role in _ROLES.items() if digits}
        self.eights = {
            digit for digit in digits if probability_of_eight(self.networks["target_probability"], digit.pixels) > 0.5
        }

    def probability(self, key: str, run: Run) -> float | None:
        """That the result is an 8. None where the target is not one."""
        return probability_of_eight(self.networks[key], run.picture) if run.job.target in self.eights else None
