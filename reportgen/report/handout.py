"""A printable handout and its answer key, each one HTML file that needs nothing else."""

import base64
import mimetypes
import random
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import markdown
from markupsafe import Markup

from reportgen.core.files import write_text
from reportgen.core.folder import OwnedFolder
from reportgen.report.exercises import variant_of
from reportgen.report.markdown import stripped
from reportgen.report.pages import Report, tidy

_OWN_EXERCISES = 2
"""Drawn from each suite's own, beside those that fit any suite."""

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

Exercise = tuple[Markup, Markup]


def _exercises(report: Report, template: str, name: str, **context: object) -> list[Exercise]:
    found: list[Exercise] = []

    def exercise(caller: Callable[[bool], Markup]) -> Markup:
        question, answer = (Markup(caller(is_answer).strip()) for is_answer in (False, True))
        found.append((question, answer))
        return Markup()

    if report.templates.exists(template):
        report.templates.render(template, exercise=exercise, **report.section_context(name), **context)
    return found


def _as_page(title: str, text: str, style: str, folder: Path) -> str:
    body = markdown.markdown(tidy(text), extensions=["admonition", "attr_list", "md_in_html", "tables"])
    body = re.sub(r'<img [^>]*#only-dark"[^>]*>', "", body)

    def inline(match: re.Match[str]) -> str:
        data = base64.b64encode((folder / match[1]).read_bytes()).decode()
        return f'src="data:{mimetypes.guess_type(match[1])[0]};base64,{data}"'

    body = re.sub(r'src="(assets/[\w-]+/[\w-][\w.-]*)(?:#only-light)?"', inline, body)
    return _PAGE.format(title=title, style=style, body=body)


def write_handout(folder: Path, seed: int | None = None) -> list[Path]:
    """Write the variant for a seed, beside those of other seeds. Returns the handout and its key."""
    with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        report = Report.open(folder, Path(scratch) / "assets")
        results = report.results
        seed = results.plan["seeds"][0] if seed is None else seed
        rng = random.Random(seed)
        exercises: dict[str, list[Exercise]] = {}
        for section in (section for section in results.sections if not section.error):
            own = _exercises(report, f"exercises/{section.suite}.md.j2", section.name)
            asked = {question for earlier in exercises.values() for question, _ in earlier}
            own = [exercise for exercise in own if exercise[0] not in asked]
            chosen = sorted(rng.sample(range(len(own)), min(len(own), _OWN_EXERCISES)))
            general = _exercises(report, "exercises/any.md.j2", section.name, variant=variant_of(results, section, rng))
            exercises[section.name] = [own[index] for index in chosen] + general
        style = report.templates.asset("assets/handout.css").decode()
        pages = {
            f"{kind}-{seed}.html": _as_page(
                stripped(f"{results.plan['title']}: {kind}"),
                report.templates.render(f"{kind}.md.j2", seed=seed, exercises=exercises, **report.context),
                style,
                Path(scratch),
            )
            for kind in ("handout", "answers")
        }
    with OwnedFolder(folder).replacing(pages) as staging:
        for name, page in pages.items():
            write_text(staging / name, page)
    return [folder / name for name in pages]
