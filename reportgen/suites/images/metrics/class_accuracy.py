"""Class accuracy."""

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result, Score


def compute(context: Context) -> Result:
    labelled = context.real.labelled(context.samples)
    confusion = labelled.confusion
    return Score.share(confusion.hits.sum(), len(confusion.asked), per_sample=labelled.columns())


METRIC = Metric(
    "class_accuracy",
    About(
        label="Class accuracy",
        question="utility",
        kind="share",
        better="higher",
        headline=True,
        meaning="The share of samples that show the class they were asked for, according to a linear probe trained on "
        "the features of real images.",
        formula=r"\frac{1}{n}\sum_j\left[h_{\text{real}}(y_j)=c_j\right]",
        blind_spot="One clear picture of each class, repeated, scores 100%. The probe errs too, so read it against "
        "what held-out real images score. The interval is for this probe.",
        source="GAN-test in Shmelkov et al., 2018",
    ),
    compute,
    needs=("features", "reference", "labels"),
    position=132,
)
