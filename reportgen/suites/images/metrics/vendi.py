"""Vendi score."""

import numpy as np

from reportgen.core.models import PlanModel
from reportgen.core.results import About
from reportgen.metrics import vendi
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result


class Grouping(PlanModel):
    by_class: bool = False
    """The mean over the samples' classes, where they have labels."""


def compute(context: Context, grouping: Grouping) -> Result:
    features = context.samples.features
    labels = np.array([entry.label or "" for entry in context.samples.entries])
    if grouping.by_class:
        value = float(np.mean([vendi(features[np.flatnonzero(labels == label)]) for label in np.unique(labels)]))
    else:
        value = vendi(features)
    return context.whole_set(value, with_reference=False)


METRIC = Metric(
    "vendi",
    About(
        label="Vendi score",
        question="diversity",
        kind="number",
        better="higher",
        bounds=(1, None),
        meaning="The effective number of different samples, from the eigenvalues of their cosine similarities.",
        formula=r"\exp\left(-\sum_i\lambda_i\log\lambda_i\right)",
        blind_spot="It never looks at real data: noise and artefacts count as variety.",
        source="Friedman and Dieng, 2023",
    ),
    compute,
    needs=("features",),
    least_samples=1,
    parameters=Grouping(),
    presets={"dgm-eval": {"by_class": True}},
    is_default=False,
    position=130,
)
