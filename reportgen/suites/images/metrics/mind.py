"""MIND."""

from reportgen.core.results import About
from reportgen.metrics import mind
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result


def compute(context: Context) -> Result:
    if lacking := context.lacks_reference(1):
        return lacking
    real, samples = context.reference, context.samples
    return context.whole_set(
        mind(real.features, samples.features, seed=context.real.seed), min(len(real), len(samples))
    )


METRIC = Metric(
    "mind",
    About(
        label="MIND",
        question="fidelity",
        kind="number",
        better="lower",
        bounds=(0, None),
        meaning="The squared Wasserstein distance between the two sets along 1,000 random directions, scaled to about "
        "the size of FID. It assumes no Gaussian.",
        formula=r"\frac{3d}{M}\sum_{u}W_2^2\left(u\cdot X,\,u\cdot Y\right)",
        blind_spot="It is too high at small n, and random directions can miss a difference that lies in few.",
        source="Berthet et al., 2026",
    ),
    compute,
    needs=("features", "reference"),
    least_samples=1,
    is_default=False,
    position=110,
)
