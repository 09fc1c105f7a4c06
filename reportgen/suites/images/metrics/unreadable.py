"""Unreadable."""

from reportgen.core.results import About
from reportgen.suites.checks import UNREADABLE
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result


def compute(context: Context) -> Result:
    return context.share_of_all(sum(bool(entry.problem) for entry in context.samples.whole))


METRIC = Metric(
    "unreadable",
    About(
        label="Unreadable",
        question="fidelity",
        kind="share",
        better="lower",
        check=UNREADABLE,
        meaning="The share of samples that could not be decoded, or that hold NaN.",
        blind_spot="Samples that were thrown away before the set was saved are not counted.",
    ),
    compute,
    position=160,
)
