"""Recall."""

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.images.neighbours import DGM_EVAL, Neighbours
from reportgen.suites.metric import Metric, Result


def compute(context: Context, neighbours: Neighbours) -> Result:
    lacking = context.lacks_samples(neighbours.k + 1) or context.lacks_reference(1)
    if lacking := lacking or context.lacks_neighbours(neighbours):
        return lacking
    pairing = context.pairing(neighbours, precision_k=neighbours.k)
    return context.share_of_pairs(pairing, pairing.cross.recalled, context.reference)


METRIC = Metric(
    "recall",
    About(
        label="Recall",
        question="diversity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of real images that lie within some sample's neighbourhood: the ball that reaches its k-th "
        "nearest other sample (k = 3 by default).",
        formula=r"\frac{1}{m}\sum_i\left[\exists j:\|x_i-y_j\|\leq r_k(y_j)\right]",
        blind_spot="Scattered, poor samples have large balls and can score well. It changes with n.",
        source="Kynkäänniemi et al., 2019",
    ),
    compute,
    needs=("features", "reference"),
    parameters=Neighbours(k=3),
    presets={"dgm-eval": DGM_EVAL},
    position=50,
)
