"""A Hugging Face model card from a report."""

import re
import shutil
from pathlib import Path
from typing import Any

from reportgen.core.decisions import Decision, decide_all
from reportgen.core.errors import InputError, suggest
from reportgen.core.files import replacing, write_text
from reportgen.core.folder import OwnedFolder
from reportgen.core.progress import log
from reportgen.core.results import InputRecord, Results, Section
from reportgen.core.text import listed
from reportgen.report.decisions import decisions_of
from reportgen.report.exports import write_results_csv
from reportgen.report.latex_table import table_latex
from reportgen.report.markdown import escape, stripped
from reportgen.report.pages import Report, tidy
from reportgen.report.paper_table import paper_table, reference_name
from reportgen.report.readme import MARK, earlier_dataset, earlier_task, pipeline_tag, updated_card

CARD, FIGURES = "card/README.md", "reportgen-figures"
_UNCONDITIONAL = "unconditional-image-generation"
_STANDINGS = ("recommended", "tied", "pending", "ungated", "none", "yardsticks")
"""Of several decisions, the card is by default about a leader of the one whose outcome comes first here."""

Entry = dict[str, Any]
"""One model of a card's `model-index`."""


def _subject(results: Results, name: str | None) -> tuple[str, Decision]:
    """The candidate that the card is about: the one named, or else the recommended one, or else the first in rank."""
    decisions = {contender: decision for decision in decisions_of(results) for contender in decision.contenders}
    if not decisions:
        raise InputError("every candidate in this report is constructed, so there is no model to describe")
    if name is None:
        standing = {
            leader: _STANDINGS.index(decision.outcome)
            for decision in decisions.values()
            for leader in decision.leaders or decision.contenders
        }
        name, *equals = sorted(leader for leader in standing if standing[leader] == min(standing.values()))
        if equals:
            others = listed(equals, "or", 4)
            log.warning("The card could as well be about %s; choose with --candidate.", others)
    if name not in decisions and any(name in section.dropped for section in results.sections):
        raise InputError(f"{name} was dropped early; measure it without --find-best to give it a card")
    if name not in decisions:
        raise InputError(f"the report has no model named '{name}'; {suggest(name, decisions)}")
    return name, decisions[name]


def _reference(section: Section) -> InputRecord | None:
    return next((record for record in section.inputs if record.key == "reference"), None)


def _dataset_of(section: Section) -> dict[str, str]:
    name = reference_name(section) or section.title
    return {"type": re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "custom", "name": stripped(name)}


def _model_index(
    results: Results, sections: list[Section], name: str, dataset: str | None, task: str | None, card: str
) -> Entry | None:
    """A dataset that `card` already names for the same reference keeps that name."""
    from huggingface_hub import EvalResult, ModelCardData

    entries = []
    for section in sections:
        reference = _reference(section)
        origin = {"sha256": reference.sha256} if reference else {"section": section.name}
        named = {"type": dataset, "name": dataset} if dataset else earlier_dataset(card, origin) or _dataset_of(section)
        shown = next(c.task for c in section.candidates if c.name == name)
        task_type = task or shown or pipeline_tag(card) or earlier_task(card, stripped(name)) or _UNCONDITIONAL
        for found in results.select(name, section=section.name):
            # A leaderboard would show the number without the warning that goes with a substitute network.
            if found.value is not None and not found.substitute:
                is_custom = any(weights.custom and weights.network == found.encoder for weights in section.weights)
                encoder = found.encoder and found.encoder + ", custom weights" * is_custom
                entries.append(
                    EvalResult(
                        task_type=task_type,
                        dataset_type=named["type"],
                        dataset_name=named["name"],
                        dataset_args=origin,
                        metric_type=found.metric,
                        metric_name=section.metrics[found.metric].label + (f" ({encoder})" if encoder else ""),
                        metric_config=encoder,
                        metric_args={**MARK, "samples": found.n},
                        metric_value=float(f"{found.value:.6g}"),
                    )
                )
    return (
        ModelCardData(model_name=stripped(name), eval_results=entries).to_dict()["model-index"][0] if entries else None
    )


class _Card:
    """What a report says about one candidate."""

    def __init__(self, report: Report, candidate: str | None) -> None:
        self._results = report.results
        self.name, decision = _subject(report.results, candidate)
        self._sections = [s for s in decision.sections if self.name in s.genuine and not s.error]
        self.charts = {
            f"{s.name}-{chart.name}.svg": (s.name, chart)
            for s in self._sections
            for chart in list(report.figures[s.name].charts.values())[:2]
            if not chart.name.startswith("confusion")  # Each is about one candidate, which may be another.
        }
        context = {"name": self.name, "decision": decision, "sections": self._sections, "charts": self.charts}
        self._text = tidy(report.templates.render("card.md.j2", folder=FIGURES, **report.context | context))

    def entry(self, dataset: str | None, task: str | None, earlier: str) -> Entry | None:
        return _model_index(self._results, self._sections, self.name, dataset, task, earlier)

    def put_into(self, text: str, entry: Entry | None, label: object) -> str:
        return updated_card(text, entry, self._text, str(label))


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; it is left as it is") from error


def is_current(folder: Path) -> bool:
    """Whether reportgen's part of the report's card is what the results and signatures give now."""
    report, path = Report.open(folder, folder / "card"), folder / CARD
    text = _read(path)
    cards = (_Card(report, name) for decision in decide_all(report.results) for name in decision.contenders)
    return any(
        card.put_into(text, card.entry(None, task, text), path) == text
        for card in cards
        for task in (None, earlier_task(text, stripped(card.name)))  # It may have been given with --task.
    )


def write_card(
    folder: Path,
    candidate: str | None = None,
    update: Path | None = None,
    dataset: str | None = None,
    task: str | None = None,
    model: str | None = None,
) -> tuple[str, Path]:
    """Write `card/` in the report folder and, if given, bring an existing README up to date.

    `model` is the candidate's name in that README. Returns the candidate and the card.
    """
    existing = _read(update) if update else ""
    report = Report.open(folder, folder / "card")
    card = _Card(report, candidate)
    entry = card.entry(dataset, task, existing or (_read(folder / CARD) if (folder / CARD).is_file() else ""))
    with OwnedFolder(folder).replacing(["card"]) as staging:
        write_text(staging / CARD, card.put_into(f"# {escape(card.name)}\n", entry, "the card"))
        write_text(staging / "card" / "results.tex", table_latex(paper_table({str(folder): report.results})))
        write_results_csv(report.results, staging / "card" / "results.csv")
        (drawn := staging / "card" / FIGURES).mkdir()
        for file_name, (_, chart) in card.charts.items():
            # The hub has a dark theme too, and cannot be told which figure goes with it.
            write_text(drawn / file_name, chart.svg.replace("<svg ", '<svg style="background: #fff" ', 1))
    if update is None:
        return card.name, folder / CARD
    text = card.put_into(existing, entry | {"name": model} if entry and model else entry, update)
    figures = OwnedFolder(update.parent / FIGURES)
    with figures.replacing({*card.charts, *figures.written()}) as staging:
        shutil.copytree(folder / "card" / FIGURES, staging, dirs_exist_ok=True)
    if text != existing:
        with replacing(update.resolve()) as path:
            path.write_bytes(text.encode())
            shutil.copymode(update, path)
    return card.name, update
