"""The explorer's columns, and the choice of the rows that it holds."""

import hashlib
import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np

from reportgen.core.results import ColumnKind
from reportgen.suites.explorer import Cells, Samples

_ENDS = 12
"""The rows kept at each end of a score, so that sorting shows the whole set's extremes."""
_LONGEST_TEXT = 300


class Column(NamedTuple):
    kind: ColumnKind
    cells: list[Any]

    def saved(self, rows: Sequence[int]) -> list[Any]:
        return [_short(self.cells[row]) for row in rows]


def _short(cell: Any) -> Any:
    if isinstance(cell, list):
        return [_short(part) for part in cell]
    if isinstance(cell, str) and len(cell) > _LONGEST_TEXT:
        return cell[:_LONGEST_TEXT] + "…"
    return float(f"{cell:.6g}") if isinstance(cell, float) else cell


def _plain(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    if isinstance(cell, list | tuple):
        return [str(part) for part in cell] or None
    return None if cell == "" else cell


def column_of(given: Cells, count: int) -> Column | None:
    """None where it is empty throughout."""
    cells = [_plain(cell) for cell in (given.tolist() if isinstance(given, np.ndarray) else given)[:count]]
    cells += [None] * (count - len(cells))
    if not (types := set(map(type, cells)) - {type(None)}):
        return None
    if types == {bool}:
        return Column("flag", cells)
    if types <= {int, float}:
        return Column("number", cells)
    return Column("text", [cell if cell is None or isinstance(cell, list) else str(cell) for cell in cells])


def columns_of(samples: Samples) -> dict[str, Column]:
    columns = {heading: column_of(cells, len(samples.names)) for heading, cells in samples.columns.items()}
    return {heading: column for heading, column in columns.items() if column}


def flag_counts(samples: Samples, columns: Mapping[str, Column]) -> dict[str, int]:
    counted = {heading: cells.count(True) for heading, (kind, cells) in columns.items() if kind == "flag"}
    return counted | dict(samples.flagged)


def distinct(keys: Iterable[str]) -> list[str]:
    """Repeats are numbered, so that the second sample of a prompt meets another candidate's second."""
    seen, numbered = Counter[str](), []
    for key in keys:
        seen[key] += 1
        numbered.append(key if seen[key] == 1 else f"{key}\n{seen[key]}")
    return numbered


def ranks_of(keys: Iterable[str], seed: int) -> list[int]:
    """Their order is a seeded draw. It depends on the keys alone, so candidates with the same keys hold the same."""
    return [int.from_bytes(hashlib.sha256(f"{seed} {key}".encode(errors="replace")).digest()[:5]) for key in keys]


def _in_turn(lists: Iterable[list[int]]) -> list[int]:
    """One from each at a time, so that a common flag does not crowd out a rare one."""
    return [row for row in dict.fromkeys(chain.from_iterable(zip_longest(*lists))) if row is not None]


def choose_rows(order: Sequence[int], columns: Mapping[str, Column], drawn: int, most: int) -> list[int]:
    """The first `drawn` in the order, up to `most` more that are flagged, and each score's extremes."""
    rest, flagged, ends = order[drawn:], [], []
    for kind, cells in columns.values():
        if kind == "flag":
            flagged.append(list(islice((row for row in rest if cells[row]), most)))
        elif kind == "number":
            scored = [row for row in order if cells[row] is not None]
            ends += [pick(_ENDS, scored, cells.__getitem__) for pick in (heapq.nlargest, heapq.nsmallest)]
    return list(dict.fromkeys([*order[:drawn], *_in_turn(flagged)[:most], *_in_turn(ends)[: most // 4]]))
