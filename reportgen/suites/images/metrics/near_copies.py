"""Near copies."""

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.images.memorization import NO_HOLDOUT
from reportgen.suites.metric import Metric, Result, Undefined


def compute(context: Context) -> Result:
    if isinstance(suspects := context.suspects, Undefined):
        return suspects
    if suspects.flagged is None:
        return Undefined(NO_HOLDOUT, len(context.samples))
    return context.share_of_search(int(suspects.flagged.sum()))


METRIC = Metric(
    "near_copies",
    About(
        label="Near copies",
        question="memorization",
        kind="share",
        better="lower",
        headline=True,
        meaning="The share of samples much closer to one training image than to the next ten, in features or in "
        "small pixels and their mirror. The thresholds are set to flag about 1% of unseen real images.",
        formula=r"\frac{d_1}{(d_2+\dots+d_{11})/10}\lt\tau",
        blind_spot="It misses copied parts, and copies of a picture that the training set holds in many "
        "near versions. A flag is a reason to look, not proof.",
    ),
    compute,
    needs=("features", "training"),
    position=190,
)
