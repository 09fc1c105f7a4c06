"""A Hugging Face model card from a report."""

import re
import shutil
from pathlib import Path, PurePosixPath
from typing import Any

from reportgen.core.errors import InputError, suggest
from reportgen.core.files import replacing, write_text
from reportgen.core.folder import OwnedFolder
from reportgen.core.results import Results, Section
from reportgen.inputs.sources import TORCHVISION
from reportgen.report.decisions import Decision, contenders, decisions_of, ranked
from reportgen.report.exports import results_latex, write_results_csv
from reportgen.report.markdown import escape, stripped
from reportgen.report.pages import Report, tidy
from reportgen.report.readme import MARK, updated_card

FIGURES = "reportgen-figures"


def _subject(results: Results, name: str | None) -> tuple[str, Decision]:
    """The candidate that the card is about: the one named, or else the recommended one, or else the first in rank."""
    decisions = {c: decision for decision in decisions_of(results) for s in decision.sections for c in contenders(s)}
    if not decisions:
        raise InputError("every candidate in this report is constructed, so there is no model to describe")
    if name is None:
        decision = next(iter(decisions.values()))
        lead = decision.sections[0]
        order = ranked(results, lead, lead.rank_by, contenders(lead))
        name = decision.choice or (order[0].candidate if order else next(iter(decisions)))
    if name not in decisions:
        raise InputError(f"the report has no model named '{name}'; {suggest(name, decisions)}")
    return name, decisions[name]


def _dataset_name(section: Section) -> str:
    label = next((record.label for record in section.inputs if record.key == "reference"), None)
    if label is None:
        return stripped(section.title)
    return stripped(label.removeprefix(TORCHVISION) if label.startswith(TORCHVISION) else PurePosixPath(label).stem)


def _model_index(results: Results, sections: list[Section], name: str, dataset: str | None) -> dict[str, Any] | None:
    from huggingface_hub import EvalResult, ModelCardData

    entries = []
    for section in sections:
        dataset_name = dataset or _dataset_name(section)
        for found in results.select(name, section=section.name):
            # A leaderboard would show the number without the warning that goes with a substitute network.
            if found.value is not None and not found.substitute:
                is_custom = any(weights.custom and weights.network == found.encoder for weights in section.weights)
                encoder = found.encoder and found.encoder + ", custom weights" * is_custom
                entries.append(
                    EvalResult(
                        task_type="unconditional-image-generation",
                        dataset_type=dataset or re.sub(r"[^a-z0-9]+", "-", dataset_name.lower()).strip("-") or "custom",
                        dataset_name=dataset_name,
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


def write_card(
    folder: Path, candidate: str | None = None, update: Path | None = None, dataset: str | None = None
) -> Path:
    """Write `card/` in the report folder and, if given, bring an existing README up to date. Returns the card."""
    try:
        existing = update.read_bytes().decode() if update else ""
    except UnicodeDecodeError as error:
        raise InputError(f"{update} is not UTF-8 text; it is left as it is") from error
    report = Report.open(folder, folder / "card")
    results = report.results
    name, decision = _subject(results, candidate)
    sections = [section for section in decision.sections if name in contenders(section) and not section.error]
    charts = {
        f"{s.name}-{chart.name}.svg": (s.name, chart)
        for s in sections
        for chart in list(report.figures[s.name].charts.values())[:2]
    }
    context = {"name": name, "decision": decision, "sections": sections, "charts": charts, "folder": FIGURES}
    section = tidy(report.templates.render("card.md.j2", **report.context | context))
    entry = _model_index(results, sections, name, dataset)
    with OwnedFolder(folder).replacing(["card"]) as staging:
        card = staging / "card"
        write_text(card / "README.md", updated_card(f"# {escape(name)}\n", entry, section, "the card"))
        write_text(card / "results.tex", results_latex(results))
        write_results_csv(results, card / "results.csv")
        (card / FIGURES).mkdir()
        for file_name, (_, chart) in charts.items():
            # The hub has a dark theme too, and cannot be told which figure goes with it.
            write_text(card / FIGURES / file_name, chart.svg.replace("<svg ", '<svg style="background: #fff" ', 1))
    if update is None:
        return folder / "card" / "README.md"
    text = updated_card(existing, entry, section, str(update))
    figures = OwnedFolder(update.parent / FIGURES)
    with figures.replacing({*charts, *figures.written()}) as staging:
        shutil.copytree(folder / "card" / FIGURES, staging, dirs_exist_ok=True)
    if text != existing:
        with replacing(update.resolve()) as path:
            path.write_bytes(text.encode())
            shutil.copymode(update, path)
    return update
