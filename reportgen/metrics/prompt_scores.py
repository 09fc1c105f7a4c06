"""Summing up scores whose pictures share prompts. The prompt, not the picture, is the independent unit."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from reportgen.metrics.scores import clip_score

TIE = 1e-4
"""Another batch moves the last digits of a picture's features."""
_OTHER_PROMPTS = 16


def error_over_prompts(scores: np.ndarray, groups: np.ndarray) -> float | None:
    """The standard error of the mean score, by the jackknife that leaves out one prompt at a time."""
    sums, counts = np.bincount(groups, scores), np.bincount(groups)
    if len(counts) < 2:
        return None
    without = (sums.sum() - sums) / (counts.sum() - counts)
    return float(np.sqrt((len(counts) - 1) * without.var()))


def mismatched_score(pictures: np.ndarray, prompts: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each picture's mean CLIP score with some of the other prompts: what it would get by chance."""
    first = np.unique(groups, return_index=True)[1]
    steps = range(1, min(len(first), _OTHER_PROMPTS + 1))
    others = [clip_score(pictures, prompts[first[(groups + step) % len(first)]]) for step in steps]
    return np.mean(others, axis=0) if others else np.empty(0)


class Wins(NamedTuple):
    won: int
    tied: int
    prompts: int

    @property
    def points(self) -> float:
        """A tie counts half."""
        return self.won + self.tied / 2


def wins(first: Mapping[str, float], second: Mapping[str, float]) -> Wins:
    """On the prompts that both have, from their mean scores by prompt."""
    gaps = np.array([score - second[prompt] for prompt, score in first.items() if prompt in second])
    are_tied = np.abs(gaps) < TIE
    return Wins(int((gaps[~are_tied] > 0).sum()), int(are_tied.sum()), len(gaps))
