"""The metrics of the coverage suite, in the order of its tables."""

from typing import TYPE_CHECKING

import numpy as np

from reportgen.core.results import About
from reportgen.metrics.balance import normalised_entropy, shares_p_value
from reportgen.suites.checks import UNREADABLE
from reportgen.suites.metric import Metric, Result, Score, Undefined

if TYPE_CHECKING:
    from reportgen.suites.coverage.draws import AllDraws, Draw

DrawMetric = Metric["Draw"]


class PooledMetric(Metric["AllDraws"]):
    """It is computed once from all of a candidate's draws, since a mean over them would mean nothing."""


def _mean(draw: "Draw", values: np.ndarray) -> Result:
    if not (n := int(draw.usable.sum())):
        return Undefined("every point failed" if len(draw) else "the set is empty", len(draw))
    return Score(values[draw.usable].mean(), n, left_out=len(draw) - n)


def _why_no_balance(counts: np.ndarray) -> str | None:
    if counts.shape[-1] == 1:
        return "there is only one centre"
    return None if counts.any() else "no point was accepted"


RING_RESIDUAL = DrawMetric(
    "ring_residual",
    About(
        label="Ring residual",
        question="fidelity",
        kind="number",
        better="lower",
        bounds=(0, None),
        headline=True,
        meaning="How far the points lie, on average, from the ring of radius r around their nearest centre, where "
        "real points lie. Here d(x) is the distance from a point to its nearest centre.",
        formula=r"\frac{1}{n}\sum_{i=1}^{n} \left| d(x_i) - r \right|",
        blind_spot="One point on one ring, repeated, scores a perfect 0. So does a copy of the training set.",
    ),
    lambda draw: _mean(draw, draw.residuals),
)

CENTER_DISTANCE = DrawMetric(
    "center_distance",
    About(
        label="Centre distance",
        question="fidelity",
        kind="number",
        better=None,
        bounds=(0, None),
        meaning="The mean distance from a point to its nearest centre.",
        formula=r"\frac{1}{n}\sum_{i=1}^{n} d(x_i)",
        blind_spot="Real points score the ring's radius, not 0. Read as “lower is better”, it prefers a pile of "
        "points on one centre to real data.",
    ),
    lambda draw: _mean(draw, draw.distances["center"]),
)

ACCEPTED = DrawMetric(
    "accepted",
    About(
        label="Accepted",
        question="fidelity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of points within the acceptance distance a of a centre. A point with a missing or "
        "infinite coordinate is rejected, and counted.",
        formula=r"\frac{1}{n}\sum_{i=1}^{n} [d(x_i) \leq a]",
        blind_spot="It accepts the whole disc, including the middle where no real point lies, and does not ask "
        "which centre a point is near.",
    ),
    lambda draw: Score.share(draw.accepted.sum(), len(draw)),
)

FAILED = DrawMetric(
    "failed",
    About(
        label="Failed points",
        question="fidelity",
        kind="share",
        better="lower",
        check=UNREADABLE,
        meaning="The share of points with a missing or infinite coordinate, or one beyond 1e100. They stay in the "
        "denominator of every share, and no mean distance can include them.",
        blind_spot="Failures that were removed before the set was saved cannot be counted.",
    ),
    lambda draw: Score.share((~draw.usable).sum(), len(draw)),
)

MODES = DrawMetric(
    "modes",
    About(
        label="Modes reached",
        question="diversity",
        kind="count",
        better="higher",
        headline=True,
        meaning="The number of centres that have at least one accepted point. Below, c is a centre's count of those.",
        formula=r"\sum_{k=1}^{K} [c_k \geq 1]",
        blind_spot="One stray point is enough to claim a mode, so the number grows with the size of the set.",
    ),
    lambda draw: Score(draw.modes, len(draw)) if len(draw) else Undefined("the set is empty"),
)


def _balance(draw: "Draw") -> Result:
    if reason := _why_no_balance(draw.mode_counts):
        return Undefined(reason, len(draw))
    return Score(normalised_entropy(draw.mode_counts), int(draw.mode_counts.sum()))


BALANCE = DrawMetric(
    "balance",
    About(
        bounds=(0, 1),
        label="Balance",
        question="diversity",
        kind="number",
        better="higher",
        meaning="The entropy of the accepted points' shares p among the K centres, as a fraction of its largest "
        "value: 1 for equal shares, 0 when one centre has them all.",
        formula=r"-\frac{1}{\log K}\sum_{k=1}^{K} p_k \log p_k",
        blind_spot="Small sets score below 1 by chance. It rewards equal shares even where unequal ones are "
        "expected, and ignores rejected points.",
    ),
    _balance,
)


def _balance_test(pooled: "AllDraws") -> Result:
    counts = np.array([draw.mode_counts for draw in pooled.draws])
    if reason := _why_no_balance(counts):
        return Undefined(reason, sum(map(len, pooled.draws)))
    return Score(shares_p_value(counts, pooled.draws[0].target.shares, pooled.seed), int(counts.sum()))


BALANCE_P = PooledMetric(
    "balance_p",
    About(
        label="Balance test, p",
        question="diversity",
        kind="number",
        better=None,
        bounds=(0, 1),
        meaning="The chance of counts c at least this far from the expected counts e, if each accepted point chose "
        "its centre independently by the expected shares. It is Pearson's test, summed over the draws, and "
        "simulated where an expected count is below 20.",
        formula=r"\chi^2 = \sum_{k=1}^{K} \frac{(c_k - e_k)^2}{e_k}",
        blind_spot="A large value is no proof of balance: small sets pass easily, while a million points fail on a "
        "difference too small to matter.",
    ),
    _balance_test,
)

DISTINCT = DrawMetric(
    "distinct",
    About(
        label="Distinct",
        question="diversity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The number of different coordinates, as a share of all points.",
        formula=r"\frac{\left| \{x_1, \ldots, x_n\} \right|}{n}",
        blind_spot="The smallest jitter makes a repeat distinct.",
    ),
    lambda draw: Score.share(draw.distinct, len(draw), independent=False),
)

SEPARATED = DrawMetric(
    "separated",
    About(
        label="Distinct at tolerance",
        question="diversity",
        kind="share",
        better="higher",
        meaning="The share of points left when they are visited in a fixed shuffled order, and each is dropped if a "
        "point already kept lies within the tolerance.",
        blind_spot="Jitter larger than the tolerance passes. Large sets crowd together, real ones too, so compare "
        "only sets of one size.",
    ),
    lambda draw: Score.share(len(draw.separated), len(draw), independent=False),
)

NEAR_TRAINING = DrawMetric(
    "near_training",
    About(
        label="Near training",
        question="memorization",
        kind="share",
        better="lower",
        headline=True,
        meaning="The share of points strictly closer than the threshold τ to a point of the training set T.",
        formula=r"\frac{1}{n}\sum_{i=1}^{n} [\min_{t \in T} \| x_i - t \| \lt \tau]",
        blind_spot="A flag is no verdict on copying. Fresh real points are flagged too, the more often the larger "
        "the threshold or the training set, and points far from all data never are.",
    ),
    lambda draw: Score.share(draw.flagged(draw.settings.near[0]), len(draw)),
    needs=("training",),
)

EXACT_COPIES = DrawMetric(
    "exact_copies",
    About(
        label="Exact copies",
        question="memorization",
        kind="share",
        better="lower",
        meaning="The share of points within 1e-10 of a training point.",
        formula=r"\frac{1}{n}\sum_{i=1}^{n} [\min_{t \in T} \| x_i - t \| \leq 10^{-10}]",
        blind_spot="A copy that was rounded, even to single precision, is not exact.",
    ),
    lambda draw: Score.share(draw.copies(), len(draw)),
    needs=("training",),
)

TRAINING_DISTANCE = DrawMetric(
    "training_distance",
    About(
        label="Distance to training",
        question="memorization",
        kind="number",
        better=None,
        bounds=(0, None),
        meaning="The mean distance from a point to the nearest training point.",
        formula=r"\frac{1}{n}\sum_{i=1}^{n} \min_{t \in T} \| x_i - t \|",
        blind_spot="Small can mean faithful or copied, and large can mean novel or wrong.",
    ),
    lambda draw: _mean(draw, draw.distances["training"]),
    needs=("training",),
)

DEVELOPMENT_DISTANCE = DrawMetric(
    "development_distance",
    About(
        label="Distance to development",
        question="memorization",
        kind="number",
        better=None,
        bounds=(0, None),
        meaning="The mean distance from a point to the nearest held-out real point. A generator that has not "
        "memorized is about as far from these as from equally many training points.",
        formula=r"\frac{1}{n}\sum_{i=1}^{n} \min_{v \in D} \| x_i - v \|",
        blind_spot="A larger set is nearer to everything, so the two distances compare only at equal sizes.",
    ),
    lambda draw: _mean(draw, draw.distances["development"]),
    needs=("development",),
)
