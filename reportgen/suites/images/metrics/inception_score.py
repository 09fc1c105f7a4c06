"""Inception Score."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from reportgen.core.models import PlanModel
from reportgen.core.results import About
from reportgen.metrics import inception_score
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result


class Splits(PlanModel):
    splits: int = Field(10, ge=1)
    split_size: int | None = Field(None, ge=1)
    """Splits of this size, in place of a fixed number of them."""
    shuffle: bool = True
    """Without it, splits follow the order of the file, and samples saved class by class score too low."""


def compute(context: Context, split: Splits) -> Result:
    if lacking := context.lacks_samples(2 if split.split_size else 2 * split.splits):
        return lacking
    logits = context.samples.outputs["logits"][:]
    if not split.shuffle:
        logits = logits[np.argsort([entry.position for entry in context.samples.entries])]
    value, spread = inception_score(logits, split.splits, split.split_size)
    return replace(context.whole_set(value, with_reference=False), spread=spread)


METRIC = Metric(
    "is",
    About(
        label="Inception Score",
        question="diversity",
        kind="number",
        better="higher",
        bounds=(1, None),
        headline=True,
        meaning="High when a classifier is sure of each picture and sees many classes overall. It lies between 1 and "
        "the number of classes, and is the mean over splits (ten seeded ones by default).",
        formula=r"\exp\left(\frac{1}{n}\sum_j \mathrm{KL}\left(p(c\mid y_j)\,\|\,p(c)\right)\right)",
        blind_spot="It never looks at real data, one perfect image per class maximises it, and it means little for "
        "pictures unlike those that the classifier was trained on (for Inception, ImageNet).",
        source="Salimans et al., 2016",
    ),
    compute,
    needs=("features", "logits"),
    parameters=Splits(),
    presets={"adm": {"split_size": 5000, "shuffle": False}},
    position=80,
)
