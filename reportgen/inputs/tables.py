"""Delimited text as people save it: tables of records, and tables of numbers."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import IO, Any

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.models import plain_key

MAX_RECORD_BYTES = 256 << 20
MAX_NUMBER_BYTES = 1 << 30
MAX_NUMBERS = 100_000_000
MAX_LINE = 1 << 20
_FEW_LINES = 32
_HEAD_LINES = 200
"""The header must come within this many lines, and they decide the layout."""

_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:e[-+−]?\d+)?|inf(?:inity)?|nan)", re.I | re.ASCII)
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[-+−]?\d{1,3}(?:[.,'’\s]\d{3})+[.,]\d+")
_MISSING = {"", "na", "n/a", "<na>", "null", "none", "#n/a", "#num!", "#div/0!", "#value!"}
_COMMENT = re.compile(r"\s*(?:```|#(?!n/a|num!|div/0!|value!))", re.I)
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


@contextmanager
def _opened(path: Path, max_bytes: int) -> Iterator[IO[str]]:
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(f"{path} has {size:,} bytes; the limit for such a table is {max_bytes:,}")
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')") from error


def _split(line: str, delimiter: str) -> list[str]:
    """The cells of one line. A space as the delimiter stands for any run of white space."""
    line = " ".join(line.split()) if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # With the wrong delimiter, a long line is one cell that is past the reader's limit.
        cells = [line]
    return [cell.strip() for cell in cells]


def _key(cell: str) -> str:
    return plain_key(" ".join(cell.split()))


def read_records(path: Path, required: str | tuple[str, ...]) -> list[dict[str, str]]:
    """The rows under the header that has the column `required`, or any of several names for it.

    Keys are normalised with `plain_key`, and values are stripped text. Unnamed columns are left out.
    """
    names = [plain_key(name) for name in ((required,) if isinstance(required, str) else required)]
    with _opened(path, MAX_RECORD_BYTES) as file:
        head = list(islice(file, _HEAD_LINES))
        headers = [
            (index, delimiter, keys)
            for index, line in enumerate(head)
            for delimiter in ",;\t|"
            if not set(names).isdisjoint(keys := [_key(cell) for cell in _split(line, delimiter)])
        ]
        if not headers:
            raise InputError(f"{path} has no header row with a column named {' or '.join(map(repr, names))}")
        # A title may hold the same word, but has fewer cells. A row of values may too, but comes later.
        start, delimiter, keys = next((found for found in headers if sum(map(bool, found[2])) > 1), headers[0])
        if repeated := [key for key, count in Counter(keys).items() if key and count > 1]:
            raise InputError(f"{path}, line {start + 1}: the column '{repeated[0]}' is given twice")
        rows = csv.reader(chain(head[start + 1 :], file), delimiter=delimiter, skipinitialspace=True, strict=True)
        records = []
        line = start + 2
        try:
            for row in rows:
                cells = [cell.strip() for cell in row]
                if any(cells[len(keys) :]):
                    raise InputError(
                        f"{path}, line {line}: {len(cells)} cells under a header of {len(keys)}; "
                        f"put quotes round text that holds {delimiter!r}"
                    )
                record = {key: cell for key, cell in zip_longest(keys, cells, fillvalue="") if key}
                is_header = all(_key(cell) == key for key, cell in record.items())
                if any(record.values()) and not is_header and cells != ["```"]:
                    records.append(record)
                line = start + rows.line_num + 2
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: a quote is misplaced or never closed ({error})") from error
    return records


@dataclass(frozen=True)
class NumberTable:
    """The numeric columns of a table. A missing cell is NaN."""

    names: list[str]
    """Normalised with `plain_key`; empty text for a column without a name."""
    values: np.ndarray
    notes: list[str]
    """What the reader decided that the file's author should know."""


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header: list[str]
    """A key for every column."""
    numeric: list[int]
    first_line: int
    """The lines before this one, counted from 0, hold titles and the header."""
    decimal_marks: set[str]
    notes: list[str]


def read_numbers(path: Path) -> NumberTable:
    """Read a table of numbers, with or without a header, delimited by tabs, semicolons, commas or spaces."""
    with _opened(path, MAX_NUMBER_BYTES) as file:
        blocks = _blocks(file, path)
        first = next(blocks, "")
        layout = _find_layout(first.split("\n", _HEAD_LINES)[:_HEAD_LINES], path)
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


def _is_number(cell: str) -> bool:
    """Whether the cell is meant as a number. One with grouped thousands is, though it is refused later."""
    return bool(_NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell))


def _is_text(cell: str) -> bool:
    return not _is_number(cell) and cell.lower() not in _MISSING


def _find_delimiter(lines: list[str]) -> str:
    """The one that leaves the most text as numbers, and among those, the most numbers."""

    def fit(delimiter: str) -> tuple[int, int]:
        numbers = [cell for line in lines for cell in _split(line, delimiter) if _is_number(cell)]
        return sum(len(number) + 1 for number in numbers), len(numbers)

    return max("\t; ,|", key=fit)


def _find_layout(lines: list[str], path: Path) -> _Layout | None:
    """None for a table without rows."""
    content = {index: line for index, line in enumerate(lines) if line.strip() and not _COMMENT.match(line)}
    delimiter = _find_delimiter(list(content.values()))
    rows = {index: cells for index, line in content.items() if any(cells := _split(line, delimiter))}
    body = [cells for cells in rows.values() if any(map(_is_number, cells))]
    if not body:
        if len(content) > 1 or any(re.search(r"[^\w\s,;\"]", line) for line in content.values()):
            index, line = list(content.items())[:2][-1]
            raise InputError(f"{path} holds no rows of numbers; line {index + 1} reads {line.strip()[:60]!r}")
        return None
    width = Counter(map(len, reversed(body))).most_common(1)[0][0]
    columns = list(zip_longest(*body, fillvalue=""))[:width]
    numeric = [i for i, cells in enumerate(columns) if sum(map(_is_number, cells)) >= sum(map(_is_text, cells))]

    def numbers_in(cells: list[str]) -> list[str]:
        return [cells[column] for column in numeric if column < len(cells)]

    def is_data(cells: list[str]) -> bool:
        return len(cells) >= width and not any(map(_is_text, numbers_in(cells)))

    def is_title(cells: list[str]) -> bool:
        """A row that looks partly like data is a row with a mistake, unless a header follows it."""
        starts_with_digits = len(cells) == width and all(re.match(r"\W*\d", cell) for cell in numbers_in(cells))
        return not starts_with_digits and not any(map(_is_number, numbers_in(cells)))

    first_data = next((index for index, cells in rows.items() if is_data(cells)), None)
    if first_data is None or not numeric:
        raise InputError(f"{path} has no row in which every column of numbers holds a number")
    first_line = max((index + 1 for index in rows if index < first_data and is_title(rows[index])), default=0)
    notes = []
    if _are_pandas_names(rows, first_data, path):
        header, first_line = rows[first_data], first_data + 1
        if header[0]:
            notes.append(f"line {first_line} was taken for the column names that pandas writes, not for a point")
    else:
        # NumPy writes its header as a comment.
        comments = [_split(line.lstrip("# "), delimiter) for line in lines[:first_data] if line.startswith("#")]
        header = rows.get(first_line - 1) or next((cells for cells in comments[-1:] if len(cells) == width), [])
    if len(header) == width - 1 > 1 and any(columns[-1]):  # R gives its row names no header cell.
        header = ["", *header]
    if len(header) < max(i for i, cells in enumerate(columns) if any(cells)) + 1 or any(header[width:]):
        header = []
    header = [_key(cell) for cell in [*header, *[""] * width][:width]]
    numeric = [column for column in numeric if header[column] or any(columns[column])]
    written = [cell for index, cells in rows.items() if index >= first_line for cell in numbers_in(cells)]
    return _Layout(delimiter, header, numeric, first_line, _decimal_marks(written, delimiter, path), notes)


def _are_pandas_names(rows: dict[int, list[str]], first: int, path: Path) -> bool:
    """Whether the first row of numbers is the header `0,1,...` of a data frame that was made from an array."""
    has_index = not rows[first][0]
    names = rows[first][has_index:]
    if names != [str(column) for column in range(len(names))]:
        return False
    below = [cells for index, cells in rows.items() if index > first]
    if has_index:
        return any(cells[0] for cells in below)
    if below and not any(cell.lstrip("-").isdecimal() for cells in below for cell in cells):
        return True
    if any(index < first for index in rows):
        return False
    raise InputError(
        f"{path}, line {first + 1}: '{' '.join(names)}' could be a row of numbers or the column names that pandas "
        "writes; give the table a header with names, such as x,y"
    )


def _decimal_marks(cells: list[str], delimiter: str, path: Path) -> set[str]:
    """The marks that the table's numbers may use: both, where its first rows show neither."""
    numbers = [cell for cell in cells if _is_number(cell)]
    with_comma = [cell for cell in numbers if "," in cell]
    with_point = [cell for cell in numbers if "." in cell]
    if len(with_point) > len(with_comma):
        return {"."}
    if with_comma and delimiter != ";" and all(map(_THOUSANDS.fullmatch, with_comma)):
        raise InputError(f"{path}: the comma in '{with_comma[0]}' could mark decimals or thousands; use decimal points")
    return {","} if with_comma else {",", "."}


def _read_block(block: str, first_line: int, layout: _Layout, path: Path) -> tuple[np.ndarray, int]:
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


def _read_regular(block: str, layout: _Layout) -> np.ndarray | None:
    """Read a block at NumPy's speed. None where any line needs a closer look."""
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


def _read_by_cell(lines: list[str], first_line: int, layout: _Layout, path: Path) -> tuple[np.ndarray, int]:
    rows, blank = [], 0
    for line, text in enumerate(lines, first_line):
        if not text.strip() or _COMMENT.match(text):
            continue
        cells = _split(text, layout.delimiter)
        if not any(cells):
            blank += 1
            continue
        try:
            rows.append(_read_row(cells, layout))
        except ValueError as error:
            is_repeated_header = [_key(cell) for cell in cells] == layout.header
            if not is_repeated_header:
                raise InputError(f"{path}, line {line}: {error}") from error
    return np.array(rows, float).reshape(len(rows), len(layout.numeric)), blank


def _read_row(cells: list[str], layout: _Layout) -> list[float]:
    width = len(layout.header)
    if len(cells) <= layout.numeric[-1] or any(cells[width:]):
        raise ValueError(f"the other rows have {width} cells, and this one has {len(cells)}: {' '.join(cells)[:60]!r}")
    numbers = [_read_cell(cells[column], layout.decimal_marks) for column in layout.numeric]
    if len(cells) > len(numbers):
        for cell in cells:
            _not_a_summary(cell)
    return numbers


def _read_cell(cell: str, decimal_marks: set[str]) -> float:
    if cell.lower() in _MISSING:
        return math.nan
    if not _NUMBER.fullmatch(cell):
        raise ValueError(f"{cell[:60]!r} is not a plain number, such as -1234.5")
    if any(mark in cell and mark not in decimal_marks for mark in ",."):
        raise ValueError(f"'{cell}' has another decimal mark than the other numbers; use one throughout")
    return float(cell.replace(",", ".").replace("−", "-"))
