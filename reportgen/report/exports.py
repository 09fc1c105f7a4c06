"""Results as CSV, and a paper's table as CSV or Markdown."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from markupsafe import Markup

from reportgen.core.errors import InputError
from reportgen.core.files import replacing, write_csv
from reportgen.core.results import Results
from reportgen.core.text import one_line
from reportgen.report import markdown
from reportgen.report.numbers import shown_interval
from reportgen.report.paper_table import Column, Model, PaperTable

_STAMPS = {"latex": "% Written by reportgen table: {}\n", "markdown": "<!-- Written by reportgen table: {} -->\n"}


def write_results_csv(results: Results, path: Path) -> None:
    keys = ("section", "candidate", "metric", "encoder", "value", "n", "reason")
    intervals = [
        shown_interval(m, results.section(m.section).metrics[m.metric]) or (None, None) for m in results.measurements
    ]
    columns = {key: [getattr(found, key) for found in results.measurements] for key in keys}
    write_csv(path, columns | {"low_95": [low for low, _ in intervals], "high_95": [high for _, high in intervals]})


def table_csv(table: PaperTable) -> str:
    """Numbers are not rounded, and shares run from 0 to 1. What print shows by type or in a note has a column."""
    columns: dict[str, list[Any]] = {
        "model": [one_line(model.name) for model in table.models],
        "remark": ["quoted" if model.source else table.standing(model) for model in table.models],
        "source": [one_line(model.source) for model in table.models],
    }
    for column in table.columns:
        name = one_line(" / ".join(filter(None, (column.dataset.name, column.encoder_label, column.key))))
        name = ", ".join([name, *map(one_line, table.heading(column)[1:])])
        cells, best = [column.cells.get(model) for model in table.models], table.best(column)
        columns[name] = [cell and cell.value for cell in cells]
        if any(cell and cell.error is not None for cell in cells):
            columns[f"{name}: standard error"] = [cell and cell.error for cell in cells]
        columns[f"{name}: n"] = [cell and cell.n for cell in cells]
        columns[f"{name}: best"] = ["yes" * (model in best) for model in table.models]
    with TemporaryDirectory() as folder:
        write_csv(path := Path(folder, "table.csv"), columns)
        return path.read_text(encoding="utf-8")


def table_markdown(table: PaperTable) -> str:
    """Markdown has one row of headers, so each names its dataset and encoder where the table has several."""
    has_datasets = len({column.dataset for column in table.columns}) > 1
    has_encoders = len({column.encoder_label for column in table.columns} - {""}) > 1

    def header(column: Column) -> Markup:
        groups = (column.dataset.name * has_datasets, column.encoder_label * (has_encoders or column.substitute))
        return markdown.join(filter(None, (*groups, *table.heading(column))), "<br>")

    def shown(column: Column, model: Model) -> Markup:
        if not (cell := column.cells.get(model)):
            return Markup("–")
        pattern = "**{}**" if model in best[column] else "{}"
        error = "" if cell.error is None else f" ± {column.written(cell.error)}"
        return Markup(pattern.format(column.written(cell.value)) + error)

    best = {column: table.best(column) for column in table.columns}
    rows = ([table.label(model), *(shown(column, model) for column in table.columns)] for model in table.models)
    grid = markdown.table(["Model", *map(header, table.columns)], rows)
    return markdown.join([grid, *table.notes(table.columns, table.models)], "\n\n") + "\n"


def _stamped(body: bytes, kind: str) -> bytes:
    return _STAMPS.get(kind, "").format(hashlib.sha256(body).hexdigest()[:16]).encode() + body


def save_table(text: str, kind: str, path: Path) -> None:
    """A file is replaced only if its first line shows it to be an unedited table. CSV has no place for that line."""
    data = _stamped(text.encode(), kind)
    if path.exists() or path.is_symlink():
        old = path.read_bytes() if path.is_file() else b""
        if old != data and all(old != _stamped(old.partition(b"\n")[2], other) for other in _STAMPS):
            raise InputError(
                f"{path} exists, and nothing shows it to be an unedited table; delete it or choose another"
            )
    with replacing(path.resolve()) as temporary:
        temporary.write_bytes(data)
