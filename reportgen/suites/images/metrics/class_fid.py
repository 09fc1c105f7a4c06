"""Class FID."""

import statistics

from reportgen.core.results import About
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result, Undefined


def compute(context: Context) -> Result:
    labelled = context.real.labelled(context.samples)
    if not (distances := labelled.fid_by_name):
        return Undefined("it needs a class with at least two samples", labelled.count)
    count = sum(len(labelled.groups[labelled.real.numbers[name]]) for name in distances)
    return context.whole_set(statistics.fmean(distances.values()), count)


METRIC = Metric(
    "class_fid",
    About(
        label="Class FID",
        question="utility",
        kind="number",
        better="lower",
        bounds=(0, None),
        meaning="The FID between the samples and the real images of one class, averaged over the classes that have "
        "two of each. It rises when samples show the wrong class, and when a class lacks variety.",
        formula=r"\frac{1}{K}\sum_c\operatorname{FID}(X_c,Y_c)",
        blind_spot="Each class is a small set, so it is far above FID even for real images. It compares only between "
        "sets with the same classes, of the same sizes.",
        source="Intra-FID in Miyato and Koyama, 2018",
    ),
    compute,
    needs=("features", "reference", "labels"),
    position=135,
)
