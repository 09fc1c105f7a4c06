"""Worst class accuracy."""

from statistics import NormalDist

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result, Score


def compute(context: Context) -> Result:
    labelled = context.real.labelled(context.samples)
    confusion = labelled.confusion
    worst, (low, high) = confusion.worst_first[0], confusion.worst_interval()
    value = float(confusion.accuracies[worst])
    # The error that covers the longer side of the interval. The class's own would ignore how it was chosen.
    error = max(value - low, high - value) / NormalDist().inv_cdf(0.975)
    misses = set(labelled.misses(worst))
    return Score.share(
        confusion.hits[worst],
        len(confusion.asked),
        int(confusion.sizes[worst]),
        standard_error=error,
        unseen=labelled.absent,
        per_sample={"miss of the worst class": [row in misses for row in range(len(context.samples))]},
    )


METRIC = Metric(
    "worst_class_accuracy",
    About(
        label="Worst class accuracy",
        question="utility",
        kind="share",
        better="higher",
        meaning="The class accuracy of the class where it is lowest. A class with under 10 samples counts only if it "
        "is no smaller than the set's median class, or luck does not explain its misses.",
        formula=r"\min_c\frac{1}{n_c}\sum_{j:c_j=c}\left[h_{\text{real}}(y_j)=c\right]",
        blind_spot="Among many small classes one is always unlucky, so the value is too low; its interval allows for "
        "that. A class that the probe finds hard is low for real images too. "
        "One without samples is not seen, so a gate then does not pass.",
    ),
    compute,
    needs=("features", "reference", "labels"),
    position=133,
)
