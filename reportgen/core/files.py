"""Writing files whole or not at all, and refusing to read oversized ones."""

import csv
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reportgen.core.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block ends without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def _inert(cell: Any) -> Any:
    # Spreadsheets run text that starts like a formula.
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + cell
    return None if cell != cell else cell  # NaN is written as an empty cell.


def write_csv(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    """Write equally long columns, as CSV that a spreadsheet cannot mistake for formulas."""
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = (map(_inert, column) for column in columns.values())
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, columns))
        writer.writerows(zip(*cells, strict=True))


def limited_size(path: Path, max_bytes: float) -> int:
    """The file's size, or a refusal before any of it is read."""
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(f"{path} has {size:,} bytes; the limit is {max_bytes:,}")
    return size
