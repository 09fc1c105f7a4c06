"""Exact copies."""

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result


def compute(context: Context) -> Result:
    return context.share_equal_to(context.search.training)


METRIC = Metric(
    "exact_copies",
    About(
        label="Exact copies",
        question="memorization",
        kind="share",
        better="lower",
        meaning="The share of samples with exactly the pixels of a training image.",
        blind_spot="Generators almost never copy to the pixel, so zero says little.",
    ),
    compute,
    needs=("training",),
    position=180,
)
