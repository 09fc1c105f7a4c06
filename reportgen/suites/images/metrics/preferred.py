"""How often people choose a candidate's picture over another's."""

from reportgen.core.results import About
from reportgen.suites.images.votes.context import Rated
from reportgen.suites.metric import Metric, Result


def compute(rated: Rated) -> Result:
    return rated.votes.preferred(rated.own, rated.count)


METRIC = Metric(
    "preferred",
    About(
        label="Preferred by raters",
        question="utility",
        kind="share",
        better="higher",
        meaning="The chance that a rater in a blind study chooses its picture over that of another candidate. With two "
        "candidates it is the share of votes won; with more, the mean over the others in a Bradley-Terry model.",
        formula=r"\frac{1}{m-1}\sum_{j\ne i}\frac{s_i}{s_i+s_j}",
        blind_spot="It depends on the other candidates and on who the raters are. One picture at a time shows nothing "
        "of variety.",
        source="Bradley and Terry, 1952",
        headline=True,
    ),
    compute,
    needs=("votes",),
    position=310,
)
