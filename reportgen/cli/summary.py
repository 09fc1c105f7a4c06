"""The tables printed at the end of a run."""

import os
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from reportgen.core.applicable import applicable
from reportgen.core.results import Results, Section
from reportgen.core.text import one_line
from reportgen.report.decisions import decisions_of, section_label
from reportgen.report.numbers import gate_value, shown_value
from reportgen.report.tables import SectionTables

_STYLES = {"pass": "green", "fail": "red"}
_CANDIDATES_ACROSS = 4


def _table(title: str, *headers: str) -> Table:
    table = Table(title=one_line(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    for header in headers:
        table.add_column(one_line(header), overflow="fold")
    return table


def _measurements(results: Results, section: Section, names: list[str]) -> Table:
    found = {(m.metric, m.encoder, m.candidate): m for m in applicable(results, section) if m.candidate in names}
    has_encoder = any(encoder for _, encoder, _ in found)
    table = _table(section_label(results, section), "metric", *["encoder"] * has_encoder, *names)
    for metric, encoder in SectionTables(results, section).columns:
        row = [found.get((metric, encoder, name)) for name in names]
        cells = [f"{shown_value(m, section.metrics[metric])} (n={m.n})" if m else "" for m in row]
        table.add_row(metric, *[encoder or ""] * has_encoder, *cells)
    return table


def print_summary(results: Results, folder: Path) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    for section in results.sections:
        names = [candidate.name for candidate in section.candidates] if not section.error else []
        for start in range(0, len(names), _CANDIDATES_ACROSS):
            console.print(_measurements(results, section, names[start : start + _CANDIDATES_ACROSS]))
        if section.problems:
            first = section.problems[0]
            example = f"{first.sample} in {first.owner}: {first.cause}"
            text = f"Samples that could not be judged: {section.problem_count:,}, such as {example}"
            console.print(one_line(text), style="yellow", soft_wrap=True)
    if results.verdicts:
        is_spread = len(results.sections) > 1
        table = _table("Verdicts", *["section"] * is_spread, "candidate", "gate", "value", "status")
        for verdict in results.verdicts:
            status = Text(verdict.status, _STYLES.get(verdict.status, "yellow"))
            status.append(f" ({one_line(verdict.reason)})" if verdict.reason else "", "dim")
            cells = [one_line(verdict.candidate), one_line(verdict.gate), gate_value(results, verdict)]
            table.add_row(*[verdict.section] * is_spread, *cells, status)
        console.print(table)
    for decision in decisions_of(results):
        subject = f"{decision.title}: " if len(results.sections) > 1 else ""
        console.print(one_line(f"{subject}{decision.headline}. {' '.join(decision.reasons)}"), soft_wrap=True)
    if results.declaration:
        changes = ", ".join(change.key for change in results.declaration.changes)
        console.print(
            one_line(f"Changed since the lock: {changes}") if changes else "The run is as declared in the lock."
        )
        if replaced := {change.key: None for step in results.declaration.history for change in step.changes}:
            console.print(one_line(f"The lock replaced an earlier one, with changes to: {', '.join(replaced)}"))
    index = folder / "site" / "index.html"
    kind, path = ("Site", index) if index.exists() else ("Results", folder / "results.json")
    console.print(f"{kind}: {os.path.relpath(path) if path.is_relative_to(Path.cwd()) else path}", soft_wrap=True)
