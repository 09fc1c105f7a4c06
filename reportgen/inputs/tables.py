"""What the readers of delimited text share: opening a file, and splitting a line into cells."""

import csv
import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from reportgen.core.errors import InputError
from reportgen.core.files import limited_size
from reportgen.core.models import plain_key

HEAD_LINES = 200
"""The header must come within this many lines, and they decide the layout."""


@dataclass(frozen=True)
class Packed:
    """A file inside an archive, which has limited its size."""

    name: str
    data: bytes

    def __str__(self) -> str:
        return self.name


@contextmanager
def open_table(path: Path | Packed, max_bytes: float = math.inf) -> Iterator[IO[str]]:
    if isinstance(path, Path):
        limited_size(path, max_bytes)
    try:
        with io.TextIOWrapper(
            path.open("rb") if isinstance(path, Path) else io.BytesIO(path.data), "utf-8-sig"
        ) as file:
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
