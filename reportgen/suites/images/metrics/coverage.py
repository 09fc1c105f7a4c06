"""Coverage."""

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.images.neighbours import DGM_EVAL, Neighbours
from reportgen.suites.metric import Metric, Result


def compute(context: Context, neighbours: Neighbours) -> Result:
    if lacking := context.lacks_reference(neighbours.k + 1) or context.lacks_neighbours(neighbours):
        return lacking
    pairing = context.pairing(neighbours, density_k=neighbours.k)
    return context.share_of_pairs(pairing, pairing.cross.covered, context.reference)


METRIC = Metric(
    "coverage",
    About(
        label="Coverage",
        question="diversity",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of real images with at least one sample closer than their k-th nearest real neighbour "
        "(k = 5 by default).",
        formula=r"\frac{1}{m}\sum_i\left[\exists j:\|y_j-x_i\|\lt r_k(x_i)\right]",
        blind_spot="It rises with the number of samples, and falls for poor quality as well as for missing variety.",
        source="Naeem et al., 2020",
    ),
    compute,
    needs=("features", "reference"),
    least_samples=1,
    parameters=Neighbours(k=5),
    presets={"dgm-eval": DGM_EVAL},
    position=70,
)
