"""Tables of numbers, as people save them."""

import io
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from reportgen.core.errors import InputError
from reportgen.inputs.number_layouts import COMMENT, MISSING, NUMBER, Layout, find_layout
from reportgen.inputs.tables import HEAD_LINES, column_key, open_table, split_cells

MAX_NUMBER_BYTES = 1 << 30
MAX_NUMBERS = 100_000_000
MAX_LINE = 1 << 20
_FEW_LINES = 32
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


@dataclass(frozen=True)
class NumberTable:
    """The numeric columns of a table, without its labels and the like. A missing cell is NaN."""

    names: list[str]
    """Normalised with `plain_key`; empty text for a column without a name."""
    values: np.ndarray
    notes: list[str]
    """What the reader decided that the file's author should know."""


def read_numbers(path: Path) -> NumberTable:
    """Read a table of numbers, with or without a header, delimited by tabs, semicolons, commas or spaces."""
    with open_table(path, MAX_NUMBER_BYTES) as file:
        blocks = _blocks(file, path)
        first = next(blocks, "")
        layout = find_layout(first.split("\n", HEAD_LINES)[:HEAD_LINES], path)
        if layout is None:
            return NumberTable([], np.empty((0, 0)), [])
        parts, blank_rows, size = [], 0, 0
        line = layout.first_line + 1
        for block in chain([first.split("\n", layout.first_line)[-1]], blocks):
            values, blank = _read_block(block, line, layout, path)
            parts.append(values)
            blank_rows += blank
            line += block.count("\n")
            if (size := size + values.size) > MAX_NUMBERS:
                raise InputError(f"{path} is over the limit of {MAX_NUMBERS:,} numbers")
    notes = layout.notes.copy()
    if blank_rows:  # pandas writes a row of NaN just as a spreadsheet writes an empty one.
        notes.append(f"rows of empty cells were skipped ({blank_rows:,}); to have such a row counted, write nan in it")
    return NumberTable([layout.header[column] for column in layout.numeric], np.concatenate(parts), notes)


def _blocks(file: IO[str], path: Path) -> Iterator[str]:
    """The text, a few whole lines at a time."""
    while block := file.read(MAX_LINE):
        rest = file.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise InputError(f"{path} has a line of over {MAX_LINE:,} characters; write each row on a line of its own")
        yield block + rest


def _read_block(block: str, first_line: int, layout: Layout, path: Path) -> tuple[np.ndarray, int]:
    """A block's numbers, and how many of its rows hold nothing but delimiters."""
    if (values := _read_regular(block, layout)) is not None:
        return values, 0
    lines = block.split("\n")
    if len(lines) <= _FEW_LINES:
        return _read_by_cell(lines, first_line, layout, path)
    # A few missing values should not slow down a whole file.
    parts = [
        _read_block("\n".join(lines[start : start + _FEW_LINES]), first_line + start, layout, path)
        for start in range(0, len(lines), _FEW_LINES)
    ]
    return np.concatenate([values for values, _ in parts]), sum(blank for _, blank in parts)


def _read_regular(block: str, layout: Layout) -> np.ndarray | None:
    """Read a block at NumPy's speed. None where any line needs a closer look.

    pandas parses faster, but takes longer to import than NumPy takes for a million points.
    """
    if "." not in layout.decimal_marks:
        if "." in block or layout.delimiter == ",":
            return None
        block = block.replace(",", ".")
    others: dict[Any, Any] = dict.fromkeys(set(range(len(layout.header))) - set(layout.numeric), _not_a_summary)
    if block.strip() and "#" not in block:
        with suppress(ValueError):
            delimiter = layout.delimiter.strip(" ") or None
            values = np.loadtxt(
                io.StringIO(block), delimiter=delimiter, comments=None, quotechar='"', converters=others, ndmin=2
            )
            if values.shape[1] == len(layout.header):
                return values[:, layout.numeric]
    return None


def _not_a_summary(cell: str) -> float:
    if cell.strip(" :").lower() in _SUMMARIES:
        raise ValueError(f"the row '{cell}' sums up the others; remove it")
    return 0.0


def _read_by_cell(lines: list[str], first_line: int, layout: Layout, path: Path) -> tuple[np.ndarray, int]:
    rows, blank = [], 0
    for line, text in enumerate(lines, first_line):
        if not text.strip() or COMMENT.match(text):
            continue
        cells = split_cells(text, layout.delimiter)
        if not any(cells):
            blank += 1
            continue
        try:
            rows.append(_read_row(cells, layout))
        except ValueError as error:
            is_repeated_header = [column_key(cell) for cell in cells] == layout.header
            if not is_repeated_header:
                raise InputError(f"{path}, line {line}: {error}") from error
    return np.array(rows, float).reshape(len(rows), len(layout.numeric)), blank


def _read_row(cells: list[str], layout: Layout) -> list[float]:
    width = len(layout.header)
    if len(cells) <= layout.numeric[-1] or any(cells[width:]):
        raise ValueError(f"the other rows have {width} cells, and this one has {len(cells)}: {' '.join(cells)[:60]!r}")
    numbers = [_read_cell(cells[column], layout.decimal_marks) for column in layout.numeric]
    if len(cells) > len(numbers):
        for cell in cells:
            _not_a_summary(cell)
    return numbers


def _read_cell(cell: str, decimal_marks: set[str]) -> float:
    if cell.lower() in MISSING:
        return math.nan
    if not NUMBER.fullmatch(cell):
        raise ValueError(f"{cell[:60]!r} is not a plain number, such as -1234.5")
    if any(mark in cell and mark not in decimal_marks for mark in ",."):
        raise ValueError(f"'{cell}' has another decimal mark than the other numbers; use one throughout")
    return float(cell.replace(",", ".").replace("−", "-"))
