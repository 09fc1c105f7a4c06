"""What the readers of delimited text share: opening a file, and splitting a line into cells."""

import csv
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from reportgen.core.errors import InputError
from reportgen.core.files import limited_size
from reportgen.core.models import plain_key

HEAD_LINES = 200
"""The header must come within this many lines, and they decide the layout."""


@contextmanager
def open_table(path: Path, max_bytes: float = math.inf) -> Iterator[IO[str]]:
    limited_size(path, max_bytes)
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')") from error


def split_cells(line: str, delimiter: str) -> list[str]:
    """The cells of one line. A space as the delimiter stands for any run of white space."""
    line = " ".join(line.split()) if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # With the wrong delimiter, a long line is one cell that is past the reader's limit.
        cells = [line]
    return [cell.strip() for cell in cells]


def column_key(cell: str) -> str:
    return plain_key(" ".join(cell.split()))
