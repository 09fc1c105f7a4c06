"""Authenticity."""

from reportgen.core.results import About
from reportgen.metrics.copying import authentic
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result, Undefined


def compute(context: Context) -> Result:
    if isinstance(suspects := context.suspects, Undefined):
        return suspects
    training = context.search.training.distinct_features
    return context.share_of_search(int(authentic(suspects.in_features, training, context.real.backend).sum()))


METRIC = Metric(
    "authpct",
    About(
        label="Authenticity",
        question="memorization",
        kind="share",
        better=None,
        meaning="The share of samples further from their nearest training image than that image's own nearest "
        "neighbour is. It is given as context only.",
        blind_spot="Samples that shrink towards typical images lower it with no copying, and poor ones raise it.",
        source="Alaa et al., 2022",
    ),
    compute,
    needs=("features", "training"),
    position=200,
)
