"""Precision."""

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.images.neighbours import DGM_EVAL, Neighbours
from reportgen.suites.metric import Metric, Result


def compute(context: Context, neighbours: Neighbours) -> Result:
    if lacking := context.lacks_reference(neighbours.k + 1) or context.lacks_neighbours(neighbours):
        return lacking
    pairing = context.pairing(neighbours, precision_k=neighbours.k)
    remoteness = pairing.cross.remoteness
    column = {"remoteness (up to 1 is precise)": remoteness.round(4).tolist()}
    return context.share_of_pairs(pairing, remoteness <= 1, context.samples, column)


METRIC = Metric(
    "precision",
    About(
        label="Precision",
        question="fidelity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of samples that lie within some real image's neighbourhood: the ball that reaches its "
        "k-th nearest real neighbour (k = 3 by default).",
        formula=r"\frac{1}{n}\sum_j\left[\exists i:\|y_j-x_i\|\leq r_k(x_i)\right]",
        blind_spot="Bland samples near the middle of the data score well, often better than real images do. One real "
        "outlier has a large ball that admits much.",
        source="Kynkäänniemi et al., 2019",
    ),
    compute,
    needs=("features", "reference"),
    least_samples=1,
    parameters=Neighbours(k=3),
    presets={"dgm-eval": DGM_EVAL},
    position=40,
)
