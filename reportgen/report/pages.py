"""The Markdown pages of a report."""

import re
import shutil
from pathlib import Path
from typing import Any, Self

import yaml
from markupsafe import Markup
from pydantic import ValidationError

from reportgen.core.errors import InputError
from reportgen.core.files import write_text
from reportgen.core.hashing import file_digest
from reportgen.core.results import Record, Results, Section
from reportgen.core.signatures import Signature, read_signatures
from reportgen.core.store import CUSTOM, RESULTS_FILE, SavedSection, open_results
from reportgen.report import brief, unmeasured
from reportgen.report.decisions import decisions_of, describe_miss, section_label
from reportgen.report.explorer import Explorer, explorer_link
from reportgen.report.figures import Figures
from reportgen.report.markdown import as_title
from reportgen.report.numbers import shown_value
from reportgen.report.site import write_site_config
from reportgen.report.summary import Summary
from reportgen.report.tables import SectionTables, badge
from reportgen.report.templating import Templates
from reportgen.suites import suite_named, suite_names


def changed_evidence(results: Results, folder: Path) -> list[str]:
    """The saved tables, arrays and pictures that are missing or differ from what was measured."""
    recorded = {name: sha for section in results.sections for name, sha in section.files.items()}
    return [
        name for name, sha in recorded.items() if not (folder / name).is_file() or file_digest(folder / name) != sha
    ]


def _evidence_of(section: Section) -> Record:
    if section.suite not in suite_names():
        raise InputError(f"the section {section.name} needs the package that adds the suite '{section.suite}'")
    try:
        return Record() if section.error else suite_named(section.suite).evidence.model_validate(section.details)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (section.name, "details", *first["loc"])))
        raise InputError(f"{RESULTS_FILE} is damaged at '{place}': {first['msg']}") from error


class Report:
    """What the templates of the site, the card and the handout draw on."""

    def __init__(
        self,
        results: Results,
        signatures: list[Signature],
        evidence: Path,
        assets: Path,
        custom: Path,
        *,
        is_site: bool = False,
    ) -> None:
        if changed := changed_evidence(results, evidence):
            raise InputError(f"{evidence / changed[0]} is missing or was changed; run the plan again")
        self.results = results
        self.saved = {s.name: SavedSection(results, s, evidence, _evidence_of(s)) for s in results.sections}
        of_suites = [folder for s in results.sections if (folder := suite_named(s.suite).templates)]
        self.templates = Templates(custom / "templates", of_suites)
        self.figures = {name: Figures(saved, assets, is_site=is_site) for name, saved in self.saved.items()}
        self.explorer = Explorer(results, evidence, assets)
        decisions = decisions_of(results)
        summaries = [Summary(decision) for decision in decisions]
        self._summaries = {section.name: summary for summary in summaries for section in summary.decision.sections}
        frame = custom / "templates" / "suite.md.j2"
        self._has_earlier_frame = frame.is_file() and b"block opening" not in frame.read_bytes()
        self.context: dict[str, Any] = {
            "results": results,
            "plan": results.plan,
            "decisions": decisions,
            "tables": {s.name: SectionTables(results, s, d.qualified, d) for d in decisions for s in d.sections},
            "unstarred": {section.name: SectionTables(results, section) for section in results.sections},
            "label": lambda section: section_label(results, section),
            "figures": self.figures,
            "preview": self.explorer.preview,
            "explorer_link": explorer_link,
            "suite_part": self.suite_part,
            "checks": brief.human_checks(results, signatures),
            "failures": brief.failures(results),
            "failing": brief.failing(results),
            "describe_miss": lambda verdict: describe_miss(results, verdict),
            "samples_link": brief.samples_link,
            "summaries": summaries,
            "gaps": unmeasured.gaps(results, decisions),
            "open_questions": lambda decision: unmeasured.open_questions(results, decision),
            "glosses": unmeasured.GLOSSES,
            "evidence": lambda decision: brief.evidence(results, decision),
            "gate_rows": lambda name: brief.gate_rows(results, name),
            "asks": brief.ASKS,
            "badge": badge,
        }

    @classmethod
    def open(cls, folder: Path, assets: Path) -> Self:
        """A finished report. Figures placed on a page go to `assets`."""
        return cls(open_results(folder), read_signatures(folder), folder, assets, folder / CUSTOM)

    def section_context(self, name: str) -> dict[str, Any]:
        saved, figures = self.saved[name], self.figures[name]

        def shown(candidate: str, metric: str, encoder: str | None = None) -> str:
            found = saved.find(candidate, metric, encoder)
            return shown_value(found, saved.section.metrics[metric]) if found else "not measured"

        functions = {"figure": figures.figure, "picture": figures.picture, "image": figures.image, "shown": shown}
        sweeps = [chart for chart in figures.charts if re.fullmatch(r"sweep-\d+", chart)]
        charts = [chart for chart in figures.charts if chart not in sweeps]
        own: dict[str, Any] = {"saved": saved, "section": saved.section, "charts": charts, "sweep_charts": sweeps}
        own |= {"summary": self._summaries[name], "page": f"suites/{saved.section.suite}.md.j2"}
        if not saved.section.error:
            own |= {"details": saved.evidence, "findings": suite_named(saved.section.suite).findings(saved)}
        return self.context | functions | own

    def page_template(self, section: Section) -> str:
        own = f"suites/{section.suite}.md.j2"
        if section.error or not self.templates.exists(own):
            return "failed.md.j2" if section.error else "suite.md.j2"
        return "earlier-frame.md.j2" if self._has_earlier_frame else own

    def suite_part(self, kind: str, section: Section, **context: Any) -> Markup:
        """What a suite adds to the card or the handout, if it has a template for that."""
        template = f"{kind}/{section.suite}.md.j2"
        if not self.templates.exists(template):
            return Markup()
        return Markup(self.templates.render(template, **self.section_context(section.name), **context))


def tidy(text: str) -> str:
    """Drop the blank lines that template logic leaves."""
    return re.sub(r"\n(?:[ \t]*\n){2,}", "\n\n", text).strip() + "\n"


def write_pages(results: Results, signatures: list[Signature], evidence: Path, target: Path, custom: Path) -> None:
    """Write `docs/` and `mkdocs.yml` into `target`, which already holds the results file."""
    docs = target / "docs"
    report = Report(results, signatures, evidence, docs / "assets", custom, is_site=True)
    plan_text = yaml.safe_dump(results.plan, sort_keys=False, allow_unicode=True)
    pages = [("index", "Decision brief", "brief.md.j2", report.context)]
    for section in results.sections:
        title, context = as_title(section_label(results, section)), report.section_context(section.name)
        pages.append((section.name, title, report.page_template(section), context))
        if section.samples:
            context = context | report.explorer.publish(section)
            pages.append((f"{section.name}.samples", f"{title}: samples", "explorer.md.j2", context))
    pages.append(("protocol", "Protocol", "protocol.md.j2", report.context))
    for name, title, template, context in pages:
        note = custom / "notes" / f"{name}.md"
        try:
            prose = Markup(note.read_text(encoding="utf-8-sig") if note.is_file() else "")
        except UnicodeDecodeError as error:
            raise InputError(f"the note {note.name} is not UTF-8 text; save it as UTF-8") from error
        # Without a title of its own, Material would decode the heading's entities into <title>.
        front_matter = yaml.safe_dump({"title": title}, allow_unicode=True, width=10_000)
        write_text(
            docs / f"{name}.md",
            tidy(f"---\n{front_matter}---\n\n{report.templates.render(template, notes=prose, **context)}"),
        )
    write_text(docs / "assets" / "plan.yml", plan_text)
    shutil.copyfile(target / RESULTS_FILE, docs / "assets" / RESULTS_FILE)
    for asset in ("report.css", "report.js", "explorer.css", "explorer.js"):
        (docs / "assets" / asset).write_bytes(report.templates.asset(f"assets/{asset}"))
    for section in results.sections:
        for name in section.tables:
            (docs / "assets" / section.name).mkdir(exist_ok=True)
            shutil.copyfile(
                evidence / "tables" / section.name / f"{name}.csv", docs / "assets" / section.name / f"{name}.csv"
            )
    nav: list[dict[str, Any]] = [{title: f"{name}.md"} for name, title, kind, _ in pages if kind != "explorer.md.j2"]
    explorers = [(as_title(section_label(results, s)), f"{s.name}.samples.md") for s in results.sections if s.samples]
    if explorers:
        nav.insert(-1, {"Samples": [{title: page} for title, page in explorers] if explorers[1:] else explorers[0][1]})
    write_site_config(target, as_title(results.plan["title"]), nav)
