"""The questions that a decision leaves open, and the input that would answer each."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from reportgen.core.applicable import applicable
from reportgen.core.decisions import Decision
from reportgen.core.results import Results, Section
from reportgen.report.brief import evidence
from reportgen.report.markdown import markup

GLOSSES = {
    "fidelity": "realism",
    "diversity": "variety",
    "memorization": "copying of training data",
    "utility": "fitness for its use",
    "provenance": "origin and credit",
}

_BY_PEOPLE = "Name the test of your own use under `human_checks` in the plan: this suite has no measure of it."
_REMEDIES = {
    ("images", "fidelity"): "Give reference pictures, and name `fid` or `precision` in `--metrics`.",
    ("images", "diversity"): "Give reference pictures, and name `recall` or `coverage` in `--metrics`.",
    ("images", "memorization"): "Give the training set as `--training`, and unseen real images as `--holdout`.",
    ("images", "utility"): "Give class labels on both sides, `--prompts`, `--paired` or `--votes`.",
    ("scm", "memorization"): "Give the training images as `--reference`.",
    ("coverage", "memorization"): "Give the training points as `--training`, and unseen real ones as `--development`.",
    ("gallery", "fidelity"): "Say what the pictures must show with `--require`.",
    ("gallery", "memorization"): "Run `reportgen images` on the pictures, with `--training` and `--holdout`.",
    (
        "synthesis",
        "diversity",
    ): "Rebuilding a given target cannot show it: run `reportgen images` on a model's samples.",
    ("synthesis", "memorization"): "Copying the target is the task here: run `reportgen images` with `--training`.",
}
_IN_ANY_SUITE = {
    "utility": _BY_PEOPLE,
    "provenance": "Run `reportgen gallery` on the pictures, with their `--receipts`.",
}
_NO_PICTURES = "Points carry no receipts: name a check of their origin under `human_checks` in the plan."


@dataclass(frozen=True)
class Gap:
    question: str
    remedy: Markup
    sections: list[Section]


def open_questions(results: Results, decision: Decision) -> list[str]:
    return [question for question, labels in evidence(results, decision).items() if not labels]


def _remedy(results: Results, section: Section, question: str) -> Markup:
    if section.error:
        return Markup("Mend the error that stopped it, and run it again.")
    has_training = any(given.key.startswith("training") for given in section.inputs)
    if (section.suite, question) == ("images", "memorization") and has_training:
        return Markup("Name `near_copies` in `--metrics`, and give `--holdout` beside `--training`.")
    has_prompts = any(candidate.task == "text-to-image" for candidate in section.candidates)
    if question == "utility" and has_prompts and not any(results.select(metric="clip_score", section=section.name)):
        return Markup("The pictures have prompts: add `--metrics fid,clip_score`, or `clip_score` under `metrics`.")
    if (section.suite, question) == ("coverage", "provenance"):
        return Markup(_NO_PICTURES)
    if known := _REMEDIES.get((section.suite, question), _IN_ANY_SUITE.get(question)):
        return Markup(known)
    for found in applicable(results, section):
        if (metric := section.metrics[found.metric]).question == question and not metric.check:
            return markup("{} is undefined: {}.", metric.label, found.reason)
    return Markup("This suite has no measure of it: name a test of your own under `human_checks` in the plan.")


def gaps(results: Results, decisions: Sequence[Decision]) -> list[Gap]:
    """In the order of the questions. Sections that lack the same input share one."""
    found: dict[tuple[str, Markup], list[Section]] = {}
    for decision in decisions:
        for question in open_questions(results, decision):
            for section in decision.sections:
                found.setdefault((question, _remedy(results, section, question)), []).append(section)
    return sorted((Gap(*key, own) for key, own in found.items()), key=lambda gap: list(GLOSSES).index(gap.question))
