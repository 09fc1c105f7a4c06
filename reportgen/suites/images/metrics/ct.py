"""Data-copying score."""

import numpy as np

from reportgen.core.results import About
from reportgen.metrics import ct
from reportgen.suites.images.context import Context
from reportgen.suites.images.memorization import NO_HOLDOUT
from reportgen.suites.metric import Metric, Result, Score, Undefined


def compute(context: Context) -> Result:
    if isinstance(suspects := context.suspects, Undefined):
        return suspects
    search, samples, n = context.search, context.samples, len(context.samples)
    if not (search.holdout and search.thresholds):
        return Undefined(NO_HOLDOUT, n)
    value = (
        ct(search.training.distinct_features, search.holdout.features, samples.features, context.real.seed)
        if n > 1
        else np.nan
    )
    if np.isnan(value):
        return Undefined("no region holds over 20 samples", n)
    return Score(value, n, independent=False, left_out=len(search.training.unreadable), smaller_side=n)


METRIC = Metric(
    "ct",
    About(
        label="Data-copying score",
        question="memorization",
        kind="number",
        better=None,
        meaning="A z-score, far below zero when samples lie closer to the training set than unseen real images do. It "
        "is given as context only.",
        blind_spot="Samples that shrink towards typical images lower it with no copying at all.",
        source="Meehan et al., 2020",
    ),
    compute,
    needs=("features", "training"),
    position=210,
)
