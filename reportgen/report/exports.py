"""The results table as CSV and as LaTeX."""

import re
import textwrap
from pathlib import Path

from reportgen.core.files import write_csv
from reportgen.core.results import About, Results
from reportgen.report.numbers import shown_interval, shown_value
from reportgen.report.tables import SectionTables

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "∞": r"$_\infty$",
}
_ARROWS = {"higher": r" $\uparrow$", "lower": r" $\downarrow$", None: ""}


def _latex(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", text).translate(str.maketrans(_LATEX))


def _heading(metric: About) -> str:
    """On several lines, or the table would be wider than a page."""
    lines = textwrap.wrap(metric.label, 10, break_long_words=False)
    return r"\shortstack[r]{" + r"\\".join(map(_latex, lines)) + _ARROWS[metric.better] + "}"


def write_results_csv(results: Results, path: Path) -> None:
    keys = ("section", "candidate", "metric", "encoder", "value", "n", "reason")
    intervals = [
        shown_interval(m, results.section(m.section).metrics[m.metric]) or (None, None) for m in results.measurements
    ]
    columns = {key: [getattr(found, key) for found in results.measurements] for key in keys}
    write_csv(path, columns | {"low_95": [low for low, _ in intervals], "high_95": [high for _, high in intervals]})


def results_latex(results: Results) -> str:
    """A table of headline metrics for each section. It needs the booktabs package."""
    lines = []
    for section in (section for section in results.sections if not section.error):
        tables = SectionTables(results, section)
        metrics = [(key, encoder, section.metrics[key]) for key, encoder in tables.headlines]
        headers = ["Candidate", *(_heading(metric) for *_, metric in metrics)]
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{_latex(f'{section.title}. {tables.basis}')}}}"]
        lines += [
            r"\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{tabular}}{{l{'r' * len(metrics)}}}",
            r"\toprule",
            " & ".join(headers) + r" \\",
            r"\midrule",
        ]
        for candidate in section.candidates:
            found = (
                (next(results.select(candidate.name, key, encoder, section.name), None), m)
                for key, encoder, m in metrics
            )
            name = candidate.name + " (constructed)" * (candidate.origin == "constructed")
            lines.append(
                " & ".join(map(_latex, [name, *(shown_value(f, metric) if f else "" for f, metric in found)])) + r" \\"
            )
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)
