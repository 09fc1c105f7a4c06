"""FID cannot see labels, so it must not put first a model that often draws the wrong class."""

from collections.abc import Sequence

from reportgen.core.decisions import ranked
from reportgen.core.progress import log
from reportgen.core.results import Results, Section
from reportgen.suites.images.classes.evidence import ClassEvidence

_BLIND = ("fid", "kid")
_GATED = ("class_accuracy", "worst_class_accuracy")


def mind_classes(results: Results, section: Section, pool: Sequence[str]) -> None:
    """Rank by class FID where that mends it, and say so either way. A gate on accuracy has settled what is enough."""
    if section.rank_by not in _BLIND or any(gate.metric in _GATED for gate in section.gates):
        return
    accuracies = ClassEvidence.model_validate(section.details.get("conditioning") or {}).accuracies

    def first_by(metric: str) -> str:
        return next((found.candidate for found in ranked(results, section, metric, pool)), "")

    def far_ahead_of(name: str) -> list[str]:
        return [other for other in pool if other in accuracies and accuracies[name].is_far_behind(accuracies[other])]

    def share(name: str) -> float:
        measured = next(results.select(name, "class_accuracy", section=section.name), None)
        return accuracies[name].share if measured is None or measured.value is None else measured.value

    leader, other = first_by(section.rank_by), first_by("class_fid")
    if leader not in accuracies or not (rivals := far_ahead_of(leader)):
        return
    # Class FID leaves out the classes that a model lacks.
    is_mended = other in accuracies and not far_ahead_of(other)
    is_mended = is_mended and accuracies[other].class_count >= accuracies[leader].class_count
    rival = other if is_mended and other in rivals else max(rivals, key=share)
    text = (
        f"{section.metrics[section.rank_by].label} cannot see labels. It favours {leader}, but only "
        f"{share(leader):.1%} of its samples show the class that was asked for, against {share(rival):.1%} "
        f"for {rival}. "
    )
    if is_mended:
        section.rank_by = "class_fid"
        text += "So Class FID ranks the candidates; rank_by chooses another metric."
    else:
        text += "If that matters, set a gate on class_accuracy."
    section.cautions.append(text)
    log.warning(text)
