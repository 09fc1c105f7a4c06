"""How often people mistake generated pictures and real ones for each other."""

from reportgen.core.results import About
from reportgen.suites.images.votes.context import Rated
from reportgen.suites.metric import Metric, Result


def compute(rated: Rated) -> Result:
    return rated.votes.fooled(rated.own, reference=rated.count - 1)


METRIC = Metric(
    "fooled",
    About(
        label="Raters fooled",
        question="fidelity",
        kind="share",
        better="higher",
        meaning="The share of wrong answers to 'real or generated?' in a blind study, with the candidate's pictures "
        "and real ones counting equally. It is 50% where people cannot tell them apart.",
        formula=r"\frac{P(\text{called real}\mid\text{generated})+P(\text{called generated}\mid\text{real})}{2}",
        blind_spot="Raters who guess also give 50%, and so does a model that copies real pictures or draws only a few.",
        source="Zhou et al., 2019",
        headline=True,
    ),
    compute,
    needs=("votes",),
    position=300,
)
