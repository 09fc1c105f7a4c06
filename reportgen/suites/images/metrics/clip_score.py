"""CLIP score."""

from dataclasses import replace

from reportgen.core.blocks import in_blocks, sketch_of
from reportgen.core.results import About
from reportgen.metrics.prompt_scores import error_over_prompts
from reportgen.suites.images.context import Context
from reportgen.suites.images.prompts.scores import prompt_scores
from reportgen.suites.metric import Metric, Result, Undefined


def compute(context: Context) -> Result:
    if isinstance(found := prompt_scores(context), Undefined):
        return found
    score = context.whole_set(float(found.scores.mean()), len(found.rows), with_reference=False)
    score = replace(score, sketch=sketch_of(found.asked))
    if (error := error_over_prompts(found.scores, found.groups)) is None:
        return score
    blocks = in_blocks(found.prompts, found.scores)
    return replace(score, standard_error=error, degrees_of_freedom=len(found.by_prompt) - 1, **blocks)


METRIC = Metric(
    "clip_score",
    About(
        label="CLIP score",
        question="utility",
        kind="number",
        better="higher",
        bounds=(0, 100),
        meaning="How well each picture matches its prompt, as CLIP sees it, averaged over the pictures with a prompt. "
        "Its interval is over prompts.",
        formula=r"\frac{100}{n}\sum_j\max\left(\cos(y_j,t_j),0\right)",
        blind_spot="CLIP largely ignores counts, positions, negation and image quality. This is 100 times the cosine, "
        "as in torchmetrics; its authors take 2.5 times, and put a prefix before each prompt.",
        source="Hessel et al., 2021",
        headline=True,
    ),
    compute,
    needs=("features", "text"),
    least_samples=1,
    position=140,
)
