"""Further metrics for the images suite."""

import reportgen
from reportgen.core.results import About
from reportgen.suites.metric import Metric, Score

WIDTH = Metric(
    "width",
    About(label="Width", question="utility", kind="number", better="higher", meaning="The least.", blind_spot="Blur."),
    lambda context: Score(min(entry.width for entry in context.samples.entries), len(context.samples)),
    needs=("pictures",),
    least_samples=1,
    is_default=False,
)


@reportgen.metric(better="higher", question="fidelity", meaning="The spread of a picture's pixel values.", version="1")
def contrast(pictures):
    return pictures.std(axis=(1, 2, 3))
