"""Duplicates."""

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result


def compute(context: Context) -> Result:
    samples = context.samples
    readable = sum(not entry.problem for entry in samples.whole)
    return context.share_of_all(readable - len(samples.keys), independent=False)


METRIC = Metric(
    "duplicates",
    About(
        label="Duplicates",
        question="diversity",
        kind="share",
        better="lower",
        meaning="The share of samples whose pixels equal those of an earlier sample in the same set.",
        formula=r"\frac{\text{readable}-\text{distinct}}{n}",
        blind_spot="One changed pixel makes a picture distinct.",
    ),
    compute,
    position=150,
)
