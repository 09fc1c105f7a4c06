"""The metrics of the coverage suite."""

from reportgen.core.results import About
from reportgen.suites.checks import UNREADABLE

METRICS = {
    "ring_residual": About(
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
    "center_distance": About(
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
    "accepted": About(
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
    "failed": About(
        label="Failed points",
        question="fidelity",
        kind="share",
        better="lower",
        check=UNREADABLE,
        meaning="The share of points with a missing or infinite coordinate, or one beyond 1e100. They stay in the "
        "denominator of every share, and no mean distance can include them.",
        blind_spot="Failures that were removed before the set was saved cannot be counted.",
    ),
    "modes": About(
        label="Modes reached",
        question="diversity",
        kind="count",
        better="higher",
        headline=True,
        meaning="The number of centres that have at least one accepted point. Below, c is a centre's count of those.",
        formula=r"\sum_{k=1}^{K} [c_k \geq 1]",
        blind_spot="One stray point is enough to claim a mode, so the number grows with the size of the set.",
    ),
    "balance": About(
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
    "balance_p": About(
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
    "distinct": About(
        label="Distinct",
        question="diversity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The number of different coordinates, as a share of all points.",
        formula=r"\frac{\left| \{x_1, \ldots, x_n\} \right|}{n}",
        blind_spot="The smallest jitter makes a repeat distinct.",
    ),
    "separated": About(
        label="Distinct at tolerance",
        question="diversity",
        kind="share",
        better="higher",
        meaning="The share of points left when they are visited in a fixed shuffled order, and each is dropped if a "
        "point already kept lies within the tolerance.",
        blind_spot="Jitter larger than the tolerance passes. Large sets crowd together, real ones too, so compare "
        "only sets of one size.",
    ),
    "near_training": About(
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
    "exact_copies": About(
        label="Exact copies",
        question="memorization",
        kind="share",
        better="lower",
        meaning="The share of points within 1e-10 of a training point.",
        formula=r"\frac{1}{n}\sum_{i=1}^{n} [\min_{t \in T} \| x_i - t \| \leq 10^{-10}]",
        blind_spot="A copy that was rounded, even to single precision, is not exact.",
    ),
    "training_distance": About(
        label="Distance to training",
        question="memorization",
        kind="number",
        better=None,
        bounds=(0, None),
        meaning="The mean distance from a point to the nearest training point.",
        formula=r"\frac{1}{n}\sum_{i=1}^{n} \min_{t \in T} \| x_i - t \|",
        blind_spot="Small can mean faithful or copied, and large can mean novel or wrong.",
    ),
    "development_distance": About(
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
}
