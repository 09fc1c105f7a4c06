"""Scoring a finished run by the picture that it saved."""

import math
from collections.abc import Sequence

import numpy as np
from skimage.metrics import structural_similarity

from reportgen.suites.synthesis.digit_networks import digit_network, probability_of_eight
from reportgen.suites.synthesis.runs import Run
from reportgen.suites.synthesis.targets import Target, is_grey

_ROUNDING_ERROR = 1 / 12


def psnr(picture: np.ndarray, target: np.ndarray) -> float:
    """In decibels, for uint8 pictures. Finite also for equal ones."""
    error = np.square(picture.astype(np.float64) - target).mean()
    return 10 * math.log10(255**2 / max(error, _ROUNDING_ERROR))


def ssim(picture: np.ndarray, target: np.ndarray) -> float:
    return float(structural_similarity(picture, target, channel_axis=2, data_range=255))


class Scorer:
    """Holds the two classifiers, which are trained only if some target may be a digit."""

    def __init__(self, targets: Sequence[Target], seed: int) -> None:
        grey = [target for target in targets if is_grey(target.pixels)]
        roles = {"target_probability": "classifier", "judge_probability": "judge"}
        self.classifiers = {key: digit_network(role, seed) for key, role in roles.items() if grey}  # type: ignore[arg-type]
        self.eights = {
            target
            for target in grey
            if probability_of_eight(self.classifiers["target_probability"], target.pixels) > 0.5
        }

    def __call__(self, run: Run) -> dict[str, float]:
        """NaN stands for every score of a run that diverged. The probabilities are only given for an 8."""
        target, objective = run.job.target, run.curves[0].tolist()
        scores = {
            "loss": run.loss,
            "objective_left": objective[-1] / objective[0] if objective[0] else 0.0,
            "ssim": ssim(run.picture, target.pixels),
            "psnr": psnr(run.picture, target.pixels),
        }
        if target in self.eights:
            scores |= {key: probability_of_eight(network, run.picture) for key, network in self.classifiers.items()}
        if not math.isfinite(run.loss + objective[-1]):
            scores = dict.fromkeys(scores, math.nan)
        return {"initial_loss": run.initial_loss} | scores
