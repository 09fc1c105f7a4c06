"""Keeping a candidate from winning by ignoring its prompts, or by leaving out the hard ones."""

from collections.abc import Mapping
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
_NAMED = 3


def check_following(scores: Mapping[str, PromptScores], recorder: Recorder) -> None:
    """Prompts may be too alike to tell apart, so only a rival that does tell them apart justifies a hold."""
    margins = {
        name: margin
        for name, own in scores.items()
        if len(own.by_prompt) >= _LEAST_PROMPTS and (margin := own.interval(own.scores - own.mismatched))
    }
    doubtful = []
    for name in (name for name, (low, _) in margins.items() if low <= 0):
        own, rival = scores[name], max(margins, key=lambda rival: (margins[rival], rival))
        is_shared = 2 * len(own.asked & scores[rival].asked) > len(own.asked | scores[rival].asked)
        if is_shared and max(margins[name][1], 0) < _FAR_BELOW_RIVAL * margins[rival][0]:
            reason = (
                f"it seems to ignore its prompts, or to be joined to the wrong ones: its CLIP score is "
                f"{own.scores.mean():.1f} with its own prompts, and {own.mismatched.mean():.1f} with others"
            )
            recorder.checks.hold(name, IGNORES_PROMPTS, reason)
        else:
            doubtful.append(name)
    if doubtful:
        recorder.caution(
            f"The pictures of {listed(doubtful, most=_NAMED)} match their own prompts no better than each other's. "
            "Either the model ignores its prompts, or the prompts are joined to the wrong pictures."
        )


def _is_flattered(own: PromptScores, whole: PromptScores) -> bool:
    """Whether the prompts that it lacks are clearly the harder ones, or its lead is due to them alone."""
    from scipy.stats import mannwhitneyu

    kept = [score for prompt, score in whole.by_prompt.items() if prompt in own.asked]
    lacking = [score for prompt, score in whole.by_prompt.items() if prompt not in own.asked]
    if not (kept and lacking):
        return False
    is_due_to_them = whole.scores.mean() < own.scores.mean() and fmean(own.by_prompt.values()) <= fmean(kept) + TIE
    return bool(is_due_to_them or mannwhitneyu(lacking, kept, alternative="less").pvalue < _SIGNIFICANCE)


def check_omissions(scores: Mapping[str, PromptScores], recorder: Recorder) -> None:
    """Against the candidate with the most prompts. Those with other prompts altogether are not compared."""
    rival = max(scores, key=lambda name: (len(scores[name].asked), name))
    whole, short = scores[rival], []
    for name, own in scores.items():
        if own.asked < whole.asked:
            lacking = f"{len(whole.asked - own.asked):,} of the {len(whole.asked):,} prompts"
            if _is_flattered(own, whole):
                reason = f"it has no picture for {lacking} of {rival}, which flatters its CLIP score"
                recorder.checks.hold(name, OMITS_PROMPTS, reason)
            else:
                short.append(f"{name} ({lacking})")
    if short:
        recorder.caution(
            f"Some prompts have no picture from {listed(short, most=_NAMED)}, so CLIP scores compare less well."
        )
