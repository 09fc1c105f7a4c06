"""FID∞."""

from reportgen.core.results import About
from reportgen.metrics import fid_inf
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result, Undefined


def compute(context: Context) -> Result:
    if not (target := context.reference.gaussian):
        return Undefined("it needs at least 2 reference samples", len(context.samples))
    return context.whole_set(fid_inf(target, context.samples.features), fitted="features")


METRIC = Metric(
    "fid_inf",
    About(
        label="FID∞",
        question="fidelity",
        kind="number",
        better="lower",
        meaning="FID at 15 sample sizes, extended along a straight line to infinitely many samples.",
        formula=r"\mathrm{FID}_N\approx\mathrm{FID}_\infty+\frac{b}{N}",
        blind_spot="The bias from a small reference stays. With fewer samples than features the line does not fit, and "
        "the result is still too high.",
        source="Chong and Forsyth, 2020",
    ),
    compute,
    needs=("features", "reference"),
    least_samples=20,
    presets={"dgm-eval": {}},
    is_default=False,
    position=90,
)
