"""Shares of votes, with errors that count both the raters and the pictures as samples."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.suites.metric import Result, Score, Undefined

_DOUBT = 0.02
"""Added to the spread that the raters show and to the most that they could show. A few who agree may be a fluke."""


@dataclass(frozen=True)
class Votes:
    """One element for each vote."""

    raters: np.ndarray
    trials: np.ndarray
    sets: np.ndarray
    """The set that was shown or, of a pair, chosen."""
    others: np.ndarray
    """For a pair, the set that was not chosen."""
    called_real: np.ndarray

    def _score(self, value: float, weights: np.ndarray, residuals: np.ndarray, n: int) -> Score:
        """For a value whose error is `weights @ residuals`. Two-way clustering (Cameron, Gelbach and Miller, 2011)."""
        shares = np.abs(weights) / np.abs(weights).sum()

        def spread(groups: np.ndarray) -> tuple[float, float]:
            """The variance where groups are independent, and how many equal groups they are worth."""
            sizes, errors = np.bincount(groups, shares), np.bincount(groups, weights * residuals)
            # A large group pulls the value towards itself, which hides that part of its error.
            return float(np.sum(errors**2 / np.maximum(1 - sizes, 1e-9))), float(1 / np.sum(sizes**2))

        (of_raters, raters), (of_trials, trials) = spread(self.raters), spread(self.trials)
        of_votes, _ = spread(np.arange(len(weights)))
        variance = max(of_raters, of_votes) + max(of_trials - of_votes, 0)
        clusters, most = round(min(raters, trials), 9), value * (1 - value)
        agreement = ((clusters - 1) * clusters * variance + _DOUBT) / ((clusters - 1) * most + _DOUBT)
        return Score(value, n, standard_error=math.sqrt(min(agreement, 1) * most / clusters), clusters=clusters)

    def _mean_of_shares(self, hits: np.ndarray, *parts: np.ndarray) -> Score:
        weights, residuals = np.zeros((2, len(hits)))
        for part in parts:
            weights[part], residuals[part] = 1 / part.sum() / len(parts), hits[part] - hits[part].mean()
        # Rounded, so that exactly half meets a gate at 0.5.
        value = round(float(np.mean([hits[part].mean() for part in parts])), 15)
        return self._score(value, weights, residuals, int(np.sum(parts)))

    def fooled(self, own: int, reference: int) -> Result:
        """Both kinds of picture count equally, so that a rater's leaning to one answer cancels."""
        generated, real = self.sets == own, self.sets == reference
        if not (generated.any() and real.any()):
            return Undefined("it needs votes on its own pictures and on real ones")
        return self._mean_of_shares(self.called_real != real, generated, real)

    @cached_property
    def _strengths(self) -> tuple[np.ndarray, np.ndarray]:
        """Each vote as +1 for its winner and -1 for its loser, and the Bradley-Terry log-strengths."""
        from sklearn.linear_model import LogisticRegression

        identity = np.eye(max(self.sets.max(), self.others.max()) + 1)
        design = identity[self.sets] - identity[self.others]
        # The slight penalty keeps the strength of an unbeaten model finite.
        model = LogisticRegression(C=1e6, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
        return design, model.fit(np.vstack([design, -design]), np.repeat([1, 0], len(design))).coef_[0]

    def preferred(self, own: int, count: int) -> Result:
        """The chance of beating one of the other `count - 1` sets, drawn at random."""
        from scipy.sparse.csgraph import connected_components
        from scipy.special import expit

        if count == 2:
            return self._mean_of_shares(self.sets == own, np.ones(len(self.sets), bool))
        met = np.zeros((count, count))
        met[self.sets, self.others] = 1
        if connected_components(met, directed=False)[0] > 1:
            return Undefined("the votes are too few to link every candidate of the study with the others")
        design, strengths = self._strengths
        rivals = np.eye(count)[own] - np.delete(np.eye(count), own, axis=0)
        chances, fitted = expit(rivals @ strengths), expit(design @ strengths)
        gradient = chances * (1 - chances) @ rivals / len(rivals)
        information = design.T * (fitted * (1 - fitted)) @ design
        weights = design @ np.linalg.pinv(information, 1e-12, hermitian=True) @ gradient
        return self._score(round(float(chances.mean()), 5), weights, 1 - fitted, int(np.abs(design[:, own]).sum()))
