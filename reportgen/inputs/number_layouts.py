"""How a table of numbers is laid out, judged by its first lines: delimiter, header, columns and decimal mark."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.inputs.tables import column_key, split_cells

NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:e[-+−]?\d+)?|inf(?:inity)?|nan)", re.I | re.ASCII)
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[-+−]?\d{1,3}(?:[.,'’\s]\d{3})+[.,]\d+")
MISSING = {"", "na", "n/a", "<na>", "null", "none", "#n/a", "#num!", "#div/0!", "#value!"}
COMMENT = re.compile(r"\s*(?:```|#(?!n/a|num!|div/0!|value!))", re.I)
AXIS = re.compile(r"(?P<letter>[xyz])(?:_?\W.*)?|(?:x|dim)?_?(?P<number>\d+)")
_BOOKKEEPING = re.compile(r"unnamed:_\d+|index|idx|id|row|#|no\.?|sample|seed|label|class|mode")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]
    """A key for every column."""
    numeric: list[int]
    """The columns that hold numbers, other than those named as row numbers, labels and the like."""
    first_line: int
    """The lines before this one, counted from 0, hold titles and the header."""
    decimal_marks: set[str]
    notes: list[str]


def _is_number(cell: str) -> bool:
    """Whether the cell is meant as a number. One with grouped thousands is, though it is refused later."""
    return bool(NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell))


def _is_text(cell: str) -> bool:
    return not _is_number(cell) and cell.lower() not in MISSING


def _find_delimiter(lines: list[str]) -> str:
    """The one that leaves the most text as numbers, and among those, the most numbers."""

    def fit(delimiter: str) -> tuple[int, int]:
        numbers = [cell for line in lines for cell in split_cells(line, delimiter) if _is_number(cell)]
        return sum(len(number) + 1 for number in numbers), len(numbers)

    return max("\t; ,|", key=fit)


def find_layout(lines: list[str], path: Path) -> Layout | None:
    """None for a table without rows."""
    content = {index: line for index, line in enumerate(lines) if line.strip() and not COMMENT.match(line)}
    delimiter = _find_delimiter(list(content.values()))
    rows = {index: cells for index, line in content.items() if any(cells := split_cells(line, delimiter))}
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
    titles = {index: cells for index, cells in rows.items() if index < first_data and is_title(cells)}
    first_line = max(titles, default=-1) + 1
    notes = []
    if _are_pandas_names(rows, first_data, path):
        header, first_line = rows[first_data], first_data + 1
        if header[0]:
            notes.append(f"line {first_line} was taken for the column names that pandas writes, not for a point")
    elif titles:
        header, notes = _header_among(titles, width)
    else:  # NumPy writes its header as a comment.
        comments = [split_cells(line.lstrip("# "), delimiter) for line in lines[:first_data] if line.startswith("#")]
        header = next((cells for cells in comments[-1:] if len(cells) == width), [])
    if len(header) == width - 1 > 1 and any(columns[-1]):  # R gives its row names no header cell.
        header = ["", *header]
    if len(header) < max(i for i, cells in enumerate(columns) if any(cells)) + 1 or any(header[width:]):
        header = []
    header = [column_key(cell) for cell in [*header, *[""] * width][:width]]
    numeric = [column for column in numeric if header[column] or any(columns[column])]
    numeric = [column for column in numeric if not _BOOKKEEPING.fullmatch(header[column])]
    if not numeric:
        raise InputError(f"{path} has no column of coordinates, only {', '.join(filter(None, header))}")
    written = [cell for index, cells in rows.items() if index >= first_line for cell in numbers_in(cells)]
    return Layout(delimiter, header, numeric, first_line, _decimal_marks(written, delimiter, path), notes)


def _header_among(titles: dict[int, list[str]], width: int) -> tuple[list[str], list[str]]:
    """The last row of text that names an axis, or else the last of all; and a note on each row below it."""
    naming_axes = (
        index
        for index, cells in titles.items()
        if len(cells) >= width and any(AXIS.fullmatch(column_key(cell)) for cell in cells)
    )
    chosen = max(naming_axes, default=max(titles))
    below = {index: " ".join(cells)[:60] for index, cells in titles.items() if index > chosen}
    return titles[chosen], [f"line {index + 1} ({text!r}) was not taken for a point" for index, text in below.items()]


def _are_pandas_names(rows: dict[int, list[str]], first: int, path: Path) -> bool:
    """Whether the first row of numbers is the header `0,1,...` of a data frame that was made from an array."""
    has_index = not rows[first][0]
    names = rows[first][1:] if has_index else rows[first]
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
