"""A paper's table as LaTeX, in as many parts as it takes to fit a page. It needs only the booktabs package."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from reportgen.report.latex import LONGEST_WORD, escape, width
from reportgen.report.paper_table import Column, Dataset, Model, PaperTable

# Widths are in digits at \footnotesize, of which an article's line holds 77 or more at 10, 11 and 12 points.
_LINE, _GAP, _DIGIT_IN_EM, _BOLD = 77, 1.6, 0.5, 1.16
_MOST_LINES = 36
_ERROR, _ERROR_WIDTH = r"\,$\pm$\,", 2.3


def _paragraph(text: str, room: float, position: str, alignment: str) -> str:
    if width(text) <= room:
        return escape(text)
    return rf"\parbox[{position}]{{{room * _DIGIT_IN_EM:.1f}em}}{{\{alignment}\strut {escape(text)}\strut}}"


def _longest_word(text: str) -> float:
    return min(max(map(width, text.split()), default=0), LONGEST_WORD)


def _number(text: str) -> str:
    return text.replace("-", "$-$")


class _Layout:
    def __init__(self, table: PaperTable) -> None:
        self._table = table
        self._best = {column: table.best(column) for column in table.columns}
        self._widths = {column: self._column_width(column) for column in table.columns}

    def _heading(self, column: Column) -> list[str]:
        metric, *others = self._table.heading(column)
        lines = textwrap.wrap(metric.replace(" ↑", "↑").replace(" ↓", "↓"), 9, break_long_words=False)
        return [line.replace("↑", " ↑").replace("↓", " ↓") for line in lines] + others

    def _column_width(self, column: Column) -> float:
        def room(value: float) -> float:
            return width(column.written(value).replace("-", "−"))

        values = max(room(cell.value) * _BOLD for cell in column.cells.values())
        errors = [_ERROR_WIDTH + room(cell.error) for cell in column.cells.values() if cell.error is not None]
        heading = min(max(map(width, self._heading(column))), LONGEST_WORD)
        return _GAP + max(values + max(errors, default=0), heading)

    def _models(self, columns: Sequence[Column]) -> list[Model]:
        return [model for model in self._table.models if any(model in column.cells for column in columns)]

    def _room(self, columns: Sequence[Column], text: str) -> float:
        """For a heading above these columns."""
        return max(sum(self._widths[column] for column in columns) - _GAP, _longest_word(text), min(width(text), 14))

    def _fits(self, columns: Sequence[Column]) -> bool:
        names = min(max(width(self._table.label(model)) for model in self._models(columns)), LONGEST_WORD)
        total = max(names, width("Model"))
        for dataset, own in _runs(columns, lambda column: column.dataset.name):
            encoders = sum(self._room(run, name) + _GAP for name, run in _runs(own, lambda c: c.encoder_label))
            total += max(encoders, self._room(own, dataset) + _GAP) if len(own) < len(columns) else encoders
        return total <= _LINE

    def _split(self, columns: list[Column]) -> list[list[Column]]:
        """Between encoders, and then into even parts, as few as fit."""
        if self._fits(columns):
            return [columns]
        if len(runs := [run for _, run in _runs(columns, lambda column: column.encoder_label)]) > 1:
            return [part for run in runs for part in self._split(run)]
        for count in range(2, len(columns)):
            parts = [columns[len(columns) * i // count : len(columns) * (i + 1) // count] for i in range(count)]
            if all(map(self._fits, parts)):
                return parts
        return [[column] for column in columns]

    def parts(self) -> Iterator[tuple[list[Column], list[Model]]]:
        """Columns stand side by side where they fit and have a model in common."""
        parts: list[list[Column]] = []
        for _, own in _runs(self._table.columns, lambda column: column.dataset.name):
            for index, part in enumerate(self._split(own)):
                shares = parts and (index or set(self._models(parts[-1])) & set(self._models(part)))
                if shares and self._fits(parts[-1] + part):
                    parts[-1] += part
                else:
                    parts.append(part)
        for columns in parts:
            models: list[Model] = []
            for model in self._models(columns):
                if models and self._height(columns, [*models, model]) > _MOST_LINES:
                    yield columns, models
                    models = []
                models.append(model)
            yield columns, models

    def _height(self, columns: Sequence[Column], models: Sequence[Model]) -> int:
        rows = sum(math.ceil(width(self._table.label(model)) / LONGEST_WORD) for model in models)
        paragraphs = [columns[0].dataset.name, *self._table.notes(columns, models)]
        headings = max(len(self._heading(column)) for column in columns)
        return headings + rows + sum(math.ceil(width(text) / _LINE) for text in paragraphs)

    def _spanning(self, runs: Sequence[tuple[str, list[Column]]]) -> list[str]:
        """A row of headings, each over its run of columns."""
        cells, rules, start = [""], "", 2
        for text, run in runs:
            cells.append(
                rf"\multicolumn{{{len(run)}}}{{c}}{{{_paragraph(text, self._room(run, text), 'b', 'centering')}}}"
            )
            rules += rf"\cmidrule(lr){{{start}-{start + len(run) - 1}}}" * bool(text)
            start += len(run)
        return [_row(cells), rules] if rules else []

    def _cell(self, column: Column, model: Model) -> str:
        cell = column.cells.get(model)
        text = _number(column.written(cell.value)) if cell else "--"
        if model in self._best[column]:
            text = rf"\textbf{{{text}}}"
        if cell and cell.error is not None:
            return text + _ERROR + _number(column.written(cell.error))
        errors = [other.error for other in column.cells.values() if other.error is not None]
        return text + rf"\hphantom{{{_ERROR}{_number(column.written(min(errors)))}}}" if errors else text

    def _header(self, column: Column) -> str:
        lines = [_paragraph(line, LONGEST_WORD, "b", "raggedleft") for line in self._heading(column)]
        return lines[0] if len(lines) == 1 else r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}"

    def float_lines(self, columns: list[Column], models: list[Model], is_continued: bool) -> Iterator[str]:
        datasets = _runs(columns, lambda column: column.dataset.name)
        caption = escape("; ".join(name for name, _ in datasets)) + " (continued)" * is_continued
        yield from (r"\begin{table}", r"\centering", rf"\caption{{{caption}.}}", r"\smallskip\footnotesize")
        yield rf"\setlength{{\tabcolsep}}{{{_GAP * _DIGIT_IN_EM / 2:.2f}em}}"
        yield from (rf"\begin{{tabular}}{{@{{}}l{'r' * len(columns)}@{{}}}}", r"\toprule")
        yield from self._spanning(datasets if len(datasets) > 1 else [])  # The caption names a single one.
        yield from self._spanning([run for _, own in datasets for run in _runs(own, lambda c: c.encoder_label)])
        yield _row(["Model", *map(self._header, columns)])
        for _, rows in groupby(models, lambda model: bool(model.source)):
            yield r"\midrule"
            for model in rows:
                label = _paragraph(self._table.label(model), LONGEST_WORD, "t", "raggedright")
                yield _row([label, *(self._cell(column, model) for column in columns)])
        yield from (r"\bottomrule", r"\end{tabular}", r"\par\smallskip\raggedright")
        yield from (escape(note) + r"\par" for note in self._table.notes(columns, models))
        yield from (r"\end{table}", "")


def _runs(columns: Sequence[Column], heading: Callable[[Column], str]) -> list[tuple[str, list[Column]]]:
    return [(text, list(run)) for text, run in groupby(columns, heading)]


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def table_latex(table: PaperTable) -> str:
    layout, lines = _Layout(table), ["% Needs the booktabs package."]
    seen: set[Dataset] = set()
    for columns, models in layout.parts():
        lines += layout.float_lines(columns, models, is_continued=columns[0].dataset in seen)
        seen |= {column.dataset for column in columns}
    return "\n".join(lines)
