"""A printable handout and its answer key, each one HTML file that needs nothing else."""

import base64
import random
import re
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import markdown
from markupsafe import Markup

from reportgen.core.errors import InputError, suggest
from reportgen.core.files import write_text
from reportgen.core.folder import OwnedFolder
from reportgen.core.intervals import wilson_interval
from reportgen.core.results import Results, Section
from reportgen.report.decisions import section_label
from reportgen.report.exercises import Offer, dealt, offered, variant_of
from reportgen.report.handout_charts import chart_of
from reportgen.report.handout_sheet import Sheet
from reportgen.report.markdown import as_title
from reportgen.report.pages import Report, tidy

_IMAGE_TYPES = {"svg": "svg+xml", "jpg": "jpeg"}
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body><main>{body}</main></body>
</html>
"""


def _chosen_sections(results: Results, wanted: Sequence[str]) -> list[Section]:
    """In the order asked for. A word is a section's name or title, or else a suite, which stands for all of its."""
    chosen = {} if wanted else {section.name: section for section in results.sections if not section.error}
    for word in (word.strip().casefold() for word in wanted):
        named = [section for section in results.sections if word in (section.name, section.title.casefold())]
        if not (found := named or [section for section in results.sections if section.suite == word]):
            raise InputError(f"the report has no section '{word}'; {suggest(word, (s.name for s in results.sections))}")
        if failed := next((section for section in found if section.error), None):
            raise InputError(f"the section {failed.name} failed, so it has nothing for a handout")
        chosen |= {section.name: section for section in found}
    if not chosen:
        raise InputError("every section of the report failed, so there is nothing for a handout")
    return list(chosen.values())


def _sheet_context(report: Report, section: Section, seed: int, assets: Path) -> dict[str, Any]:
    """What a section's introduction and exercises get, beside what its page does."""
    rng = random.Random(f"{seed} {section.name}")
    sheet, chart = Sheet(report.saved[section.name], rng), None
    if svg := chart_of(report.saved[section.name], sheet):
        write_text(assets / section.name / "handout.svg", svg)
        chart = Markup(f"assets/{section.name}/handout.svg")
    return report.section_context(section.name) | {
        "sheet": sheet,
        "rng": rng,
        "chart": chart,
        "wilson": wilson_interval,
    }


def _parts(report: Report, contexts: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The sheets, introductions and exercises, each by section."""
    sheets: dict[str, Sheet] = {name: context["sheet"] for name, context in contexts.items()}
    offers, introductions = {}, {}
    for name, context in contexts.items():
        suite = sheets[name].section.suite
        own = offered(report.templates, f"exercises/{suite}.md.j2", **context)
        variant = variant_of(sheets[name], {key for exercise in own for key in exercise.blanks}, context["rng"])
        general = offered(report.templates, "exercises/any.md.j2", variant=variant, **context)
        offers[name] = Offer(own, general)
        kind = suite if report.templates.exists(f"handouts/{suite}.md.j2") else "any"
        introductions[name] = Markup(report.templates.render(f"handouts/{kind}.md.j2", **context))
    hands = dealt(offers)
    for name, hand in hands.items():
        sheets[name].blanks = {key for exercise in hand for key in exercise.blanks}
    exercises = {
        name: [(exercise.question, exercise.answer) for exercise in hands.get(name, ())] for name in report.saved
    }
    return {
        "sheets": sheets,
        "exercises": exercises,
        "suite_part": lambda _, section: introductions.get(section.name, ""),
    }


def _heading(results: Results, section: Section) -> str:
    label = section_label(results, section)
    return label if label == section.title else f"{section.title}: {label}"


def _as_page(title: str, text: str, style: str, folder: Path) -> str:
    body = markdown.markdown(tidy(text), extensions=["admonition", "attr_list", "md_in_html", "tables"])
    body = re.sub(r'<img [^>]*#only-dark"[^>]*>', "", body)

    def inline(match: re.Match[str]) -> str:
        data = base64.b64encode((folder / match[1]).read_bytes()).decode()
        suffix = match[1].rpartition(".")[2]
        return f'src="data:image/{_IMAGE_TYPES.get(suffix, suffix)};base64,{data}"'

    body = re.sub(r'src="(assets/[\w-]+/[\w-][\w.-]*)(?:#only-light)?"', inline, body)
    return _PAGE.format(title=title, style=style, body=body)


def write_handout(folder: Path, seed: int | None = None, sections: Sequence[str] = ()) -> list[Path]:
    """Write the variant for a seed, beside those of other seeds. Returns the handout and its key."""
    with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        report = Report.open(folder, Path(scratch) / "assets")
        results = report.results
        seed = results.plan["seeds"][0] if seed is None else seed
        contexts = {
            section.name: _sheet_context(report, section, seed, Path(scratch) / "assets")
            for section in _chosen_sections(results, sections)
        }
        parts = _parts(report, contexts) | {"seed": seed, "heading": partial(_heading, results)}
        style = report.templates.asset("assets/handout.css").decode()
        pages = {
            f"{kind}-{seed}.html": _as_page(
                as_title(f"{results.plan['title']}: {kind}"),
                report.templates.render(f"{kind}.md.j2", **(report.context | parts)),
                style,
                Path(scratch),
            )
            for kind in ("handout", "answers")
        }
    with OwnedFolder(folder).replacing(pages) as staging:
        for name, page in pages.items():
            write_text(staging / name, page)
    return [folder / name for name in pages]
