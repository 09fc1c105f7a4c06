"""CMMD."""

from reportgen.core.results import About
from reportgen.metrics import cmmd
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result


def compute(context: Context) -> Result:
    if lacking := context.lacks_reference(1):
        return lacking
    real, samples = (context.for_pairs(side) for side in (context.reference, context.samples))
    return context.whole_set(cmmd(real, samples), len(samples))


METRIC = Metric(
    "cmmd",
    About(
        label="CMMD",
        question="fidelity",
        kind="number",
        better="lower",
        bounds=(0, None),
        meaning="The maximum mean discrepancy of unit-length CLIP features under a Gaussian kernel, times 1,000.",
        formula=r"1000\cdot\mathrm{MMD}^2,\quad k(x,y)=e^{-\|x-y\|^2/200}",
        blind_spot="So wide a kernel mostly compares means. Published values use the clip-large encoder.",
        source="Jayasumana et al., 2024",
    ),
    compute,
    needs=("features", "reference", "text"),
    least_samples=1,
    position=120,
)
