"""KID."""

from dataclasses import replace

from reportgen.core.results import About
from reportgen.metrics.kernels import kid_of
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result

_LEAST_FOR_INTERVAL = 50
"""Below this the normal approximation behind the interval is not trusted."""


def compute(context: Context) -> Result:
    if lacking := context.lacks_reference(2):
        return lacking
    pairing = context.pairing()
    value, error, slope = kid_of(pairing)
    score = context.of_pairs(pairing, value)
    return (
        replace(score, standard_error=error, variance_slope=slope)
        if min(pairing.sizes) >= _LEAST_FOR_INTERVAL
        else score
    )


METRIC = Metric(
    "kid",
    About(
        label="KID",
        question="fidelity",
        kind="number",
        better="lower",
        headline=True,
        meaning="The squared maximum mean discrepancy between the two sets' features, over all pairs. It has no bias "
        "with n, so it can be slightly negative and can carry an interval.",
        formula=r"\mathrm{E}\,k(x,x')+\mathrm{E}\,k(y,y')-2\,\mathrm{E}\,k(x,y),\quad "
        r"k(x,y)=\left(\frac{x\cdot y}{d}+1\right)^3",
        blind_spot="It compares only the first three moments, and rewards a copy of the training set.",
        source="Bińkowski et al., 2018",
    ),
    compute,
    needs=("features", "reference"),
    least_samples=2,
    position=30,
)
