"""Training on the samples, and testing on real images."""

from dataclasses import replace

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result, Undefined


def compute(context: Context) -> Result:
    labelled = context.real.labelled(context.samples)
    if len(labelled.groups) < 2:
        return Undefined("it needs samples of at least two classes", labelled.count)
    tested = labelled.real.test(labelled.real.fit(context.samples.features, labelled.groups))
    # Every verdict rests on the same samples, so a binomial interval would be too narrow.
    score = context.whole_set(tested.accuracy, labelled.count)
    return replace(score, count=int(tested.hits.sum()), total=len(tested.asked), independent=False)


METRIC = Metric(
    "train_on_samples",
    About(
        label="Train on samples",
        question="utility",
        kind="share",
        better="higher",
        meaning="The share of held-out real images that a linear probe gets right, when it is trained on the samples "
        "and their labels alone. A class without samples is always missed.",
        formula=r"\frac{1}{m}\sum_i\left[h_{\text{samples}}(x_i)=c_i\right]",
        blind_spot="It rises with the number of samples. A probe on good features needs little variety, so it is "
        "kinder than a network trained from nothing, and does not compare with published scores.",
        source="GAN-train in Shmelkov et al., 2018",
    ),
    compute,
    needs=("features", "reference", "labels"),
    position=134,
)
