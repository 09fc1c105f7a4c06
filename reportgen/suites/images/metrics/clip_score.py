"""CLIP score."""

from reportgen.core.results import About
from reportgen.metrics import clip_score
from reportgen.networks.prompts import prompt_features
from reportgen.suites.images.context import Context
from reportgen.suites.metric import Metric, Result, Undefined


def compute(context: Context) -> Result:
    samples, encoder = context.samples, context.real.encoder
    prompts = {row: entry.prompt for row, entry in enumerate(samples.entries) if entry.prompt}
    if not (prompts and encoder):
        return Undefined("no picture has a prompt", len(samples))
    texts = prompt_features(encoder, list(prompts.values()), context.real.device)
    scores = clip_score(samples.features[list(prompts)], texts)
    return context.whole_set(float(scores.mean()), len(prompts), with_reference=False)


METRIC = Metric(
    "clip_score",
    About(
        label="CLIP score",
        question="utility",
        kind="number",
        better="higher",
        bounds=(0, 100),
        meaning="How well each picture matches its prompt, as CLIP sees it, averaged over the pictures with a prompt.",
        formula=r"\frac{100}{n}\sum_j\max\left(\cos(y_j,t_j),0\right)",
        blind_spot="CLIP largely ignores counts, positions, negation and image quality. This is 100 times the cosine, "
        "as in torchmetrics; its authors take 2.5 times, and put a prefix before each prompt.",
        source="Hessel et al., 2021",
    ),
    compute,
    needs=("features", "text"),
    least_samples=1,
    position=140,
)
