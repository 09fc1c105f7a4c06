"""Density."""

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.images.neighbours import DGM_EVAL, Neighbours
from reportgen.suites.metric import Metric, Result


def compute(context: Context, neighbours: Neighbours) -> Result:
    if lacking := context.lacks_reference(neighbours.k + 1) or context.lacks_neighbours(neighbours):
        return lacking
    pairing = context.pairing(neighbours, density_k=neighbours.k)
    crowding = pairing.cross.crowding
    return context.of_pairs(
        pairing, crowding.mean() / neighbours.k, {"real neighbourhoods that hold it": crowding.tolist()}
    )


METRIC = Metric(
    "density",
    About(
        label="Density",
        question="fidelity",
        kind="number",
        better="higher",
        bounds=(0, None),
        ideal=1,
        meaning="How many real neighbourhoods hold the average sample, divided by k (5 by default). Real images "
        "score about 1.",
        formula=r"\frac{1}{kn}\sum_j\sum_i\left[\|y_j-x_i\|\lt r_k(x_i)\right]",
        blind_spot="Above 1 is not better than real: it means that samples crowd where real images are most typical.",
        source="Naeem et al., 2020",
    ),
    compute,
    needs=("features", "reference"),
    least_samples=1,
    parameters=Neighbours(k=5),
    presets={"dgm-eval": DGM_EVAL},
    position=60,
)
