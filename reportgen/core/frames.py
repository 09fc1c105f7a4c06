"""Results as a data frame, and as they print at a prompt or in a notebook."""

import html
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reportgen.core.applicable import applicable
from reportgen.core.decisions import decide_all
from reportgen.core.intervals import shown_interval
from reportgen.core.results import Results, Section
from reportgen.core.text import listed, one_line

if TYPE_CHECKING:
    import pandas


def frame_of(results: Results) -> "pandas.DataFrame":
    import pandas

    sections = {section.name: section for section in results.sections}
    candidates = {(section.name, c.name): c for section in results.sections for c in section.candidates}
    rows = []
    for found in results.measurements:
        candidate = candidates[found.section, found.candidate]
        low, high = shown_interval(found, sections[found.section].metrics[found.metric]) or (None, None)
        fields = ("section", "candidate", "metric", "encoder", "value", "standard_error", "n", "reason")
        row = {key: getattr(found, key) for key in fields} | {"low": low, "high": high, "origin": candidate.origin}
        rows.append(row | {f"params.{key}" if key in row else key: value for key, value in candidate.params.items()})
    return pandas.DataFrame(rows).astype(dict.fromkeys(("value", "standard_error", "low", "high"), float))


def _outcomes(results: Results) -> Iterator[str]:
    for decision in decide_all(results):
        leaders = f", led by {listed(decision.leaders)}" if decision.leaders else ""
        outcome = {"none": "no candidate qualifies", "ungated": "no gates"}.get(decision.outcome, decision.outcome)
        yield f"{listed([section.name for section in decision.sections])}: {outcome}{leaders}"


def _table(results: Results, section: Section) -> "pandas.DataFrame":
    import pandas

    rows: dict[str, dict[str, str]] = {candidate.name: {} for candidate in section.candidates}
    for found in applicable(results, section):
        row = rows[found.candidate]
        error = f" ± {found.standard_error:.2g}" if found.standard_error else ""
        key = f"{found.metric}[{found.encoder}]" if found.metric in row else found.metric
        row[key] = "undefined" if found.value is None else f"{found.value:.4g}{error}"
    for verdict in (verdict for verdict in results.verdicts if verdict.section == section.name):
        rows[verdict.candidate][verdict.gate if section.gate(verdict.gate) else f"check: {verdict.gate}"] = (
            verdict.status
        )
    return pandas.DataFrame({one_line(name): row for name, row in rows.items()}).fillna("")


def text_of(results: Results) -> str:
    tables = (
        f"{one_line(section.title)}\n{_table(results, section).to_string(line_width=120)}"
        for section in results.sections
    )
    return "\n\n".join([*tables, "\n".join(map(one_line, _outcomes(results)))])


def html_of(results: Results) -> str:
    tables = (
        f"<h4>{html.escape(section.title)}</h4>{_table(results, section).to_html()}" for section in results.sections
    )
    return "".join([*(f"<p><b>{html.escape(line)}</b></p>" for line in _outcomes(results)), *tables])
