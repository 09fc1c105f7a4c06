"""Reference copies."""

from reportgen.core.results import About, Check
from reportgen.suites.checks import MOST_COPIES
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result


def compute(context: Context) -> Result:
    return context.share_equal_to(context.reference)


METRIC = Metric(
    "reference_copies",
    About(
        label="Reference copies",
        question="memorization",
        kind="share",
        better="lower",
        check=Check(above=MOST_COPIES, finding="are copies from the reference"),
        meaning="The share of samples with exactly the pixels, or the features, of a reference image. Such samples "
        "flatter every metric that compares the two sets.",
        blind_spot="One changed pixel hides a copy from this count. A separate check looks for near copies.",
    ),
    compute,
    needs=("reference",),
    position=170,
)
