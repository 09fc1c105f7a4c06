"""Keeping a candidate from winning by ignoring its prompts, or by leaving out the hard ones."""

from collections.abc import Sequence
from itertools import islice
from statistics import fmean

from reportgen.core.text import listed
from reportgen.metrics.prompt_scores import TIE
from reportgen.suites.images.prompts.scores import PromptScores
from reportgen.suites.recorder import Recorder

IGNORES_PROMPTS, OMITS_PROMPTS = "ignores_prompts", "omits_prompts"
_LEAST_PROMPTS = 10
"""With fewer, a good model may not be told from chance."""
_FAR_BELOW_RIVAL = 1 / 3
_SIGNIFICANCE = 0.01
_MOST, _RIVALS, _NAMED = 0.8, 5, 3
_LEAST_GAIN = 0.1
"""In points of CLIP score. A picture that failed by chance moves it less."""

Draws = Sequence[tuple[str, PromptScores]]
"""Every draw of every contender, under its name."""


def check_following(draws: Draws, recorder: Recorder) -> None:
    """Prompts may be too alike to tell apart, so only a rival that does tell them apart justifies a hold."""
    margins = [
        (margin, name, own)
        for name, own in draws
        if len(own.by_prompt) >= _LEAST_PROMPTS and (margin := own.interval(own.scores - own.mismatched))
    ]
    rivals, doubtful = sorted(margins, key=lambda each: each[0], reverse=True)[:_RIVALS], set()
    for (_, high), name, own in (each for each in margins if each[0][0] <= 0):
        if any(max(high, 0) < _FAR_BELOW_RIVAL * low and _covers(rival, own) for (low, _), _, rival in rivals):
            reason = (
                f"it seems to ignore its prompts, or to be joined to the wrong ones: its CLIP score is "
                f"{own.scores.mean():.1f} with its own prompts, and {own.mismatched.mean():.1f} with others"
            )
            recorder.checks.hold(name, IGNORES_PROMPTS, reason)
        else:
            doubtful.add(name)
    if doubtful:
        recorder.caution(
            f"The pictures of {listed(sorted(doubtful), most=_NAMED)} match their own prompts no better than each "
            "other's. Either the model ignores its prompts, or the prompts are joined to the wrong pictures."
        )


def _covers(rival: PromptScores, own: PromptScores) -> bool:
    return len(own.asked & rival.asked) >= _MOST * len(own.asked)


def _is_flattered(own: PromptScores, rival: PromptScores) -> bool:
    """Whether the prompts that it lacks are clearly the rival's harder ones, or alone explain its lead."""
    from scipy.stats import mannwhitneyu

    kept = [score for prompt, score in rival.by_prompt.items() if prompt in own.asked]
    lacking = [score for prompt, score in rival.by_prompt.items() if prompt not in own.asked]
    if not (kept and lacking) or fmean(kept) - fmean(kept + lacking) < _LEAST_GAIN:
        return False
    is_due_to_them = fmean(kept + lacking) < fmean(own.by_prompt.values()) <= fmean(kept) + TIE
    return bool(is_due_to_them or mannwhitneyu(lacking, kept, alternative="less").pvalue < _SIGNIFICANCE)


def check_omissions(draws: Draws, recorder: Recorder) -> None:
    """Each draw against the best few that have most of its prompts, and more."""
    everything = {prompt for _, own in draws for prompt in own.asked}
    best_first, short = sorted(draws, key=lambda draw: -draw[1].scores.mean()), {}
    for name, own in (draw for draw in draws if draw[1].asked < everything):
        rivals = (rival for _, rival in best_first if not rival.asked <= own.asked and _covers(rival, own))
        lacking = f"{len(everything) - len(own.asked):,} of the {len(everything):,} prompts"
        if any(_is_flattered(own, rival) for rival in islice(rivals, _RIVALS)):
            reason = f"it has no picture for {lacking}, which flatters its CLIP score"
            recorder.checks.hold(name, OMITS_PROMPTS, reason)
        else:
            short[name] = f"{name} lacks {lacking}"
    if short:
        recorder.caution(f"The CLIP scores are not over the same prompts: {listed([*short.values()], most=_NAMED)}.")
