"""Records with named fields, as people save them: tables under a header, and JSON Lines."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from reportgen.core.errors import InputError
from reportgen.core.models import plain_key
from reportgen.inputs.tables import HEAD_LINES, Packed, column_key, open_table, split_cells

MAX_RECORD_BYTES = 256 << 20
_BARE_QUOTE = re.compile(r'(^|\t)"[^"\t]+"[^"\t\n]')
"""A cell such as `"OPEN" on a door`. Many programs write tab-separated text without escaping its quotes."""


def read_records(path: Path | Packed, required: str | tuple[str, ...]) -> list[dict[str, str]]:
    """The rows under the header that has the column `required`, or any of several names for it.

    Keys are normalised with `plain_key`, and values are stripped text. Unnamed columns are left out.
    """
    names = [plain_key(name) for name in ((required,) if isinstance(required, str) else required)]
    with open_table(path, MAX_RECORD_BYTES) as file:
        head = list(islice(file, HEAD_LINES))
        headers = [
            (index, delimiter, keys)
            for index, line in enumerate(head)
            for delimiter in ("\t,;|" if str(path).lower().endswith(".tsv") else ",;\t|")
            if not set(names).isdisjoint(keys := [column_key(cell) for cell in split_cells(line, delimiter)])
        ]
        if not headers:
            raise InputError(f"{path} has no header row with a column named {' or '.join(map(repr, names))}")
        # A title may hold the same word, but has fewer cells. A row of values may too, but comes later.
        near = (found for found in headers if sum(bool(line.strip()) for line in head[headers[0][0] : found[0]]) < 6)
        start, delimiter, keys = next((found for found in near if sum(map(bool, found[2])) > 1), headers[0])
        if repeated := [key for key, count in Counter(keys).items() if key and count > 1]:
            raise InputError(f"{path}, line {start + 1}: the column '{repeated[0]}' is given twice")
        lines = [*head[start + 1 :], *file]
        has_bare_quotes = delimiter == "\t" and any(map(_BARE_QUOTE.search, lines))
        rows = csv.reader(
            lines,
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE if has_bare_quotes else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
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
                is_header = all(column_key(cell) == key for key, cell in record.items())
                if any(record.values()) and not is_header and cells != ["```"]:
                    records.append(record)
                line = start + rows.line_num + 2
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: a quote is misplaced or never closed ({error})") from error
    return records


def read_json_lines(path: Path | Packed) -> Iterator[dict[str, Any]]:
    """The object on each line, with its keys normalised. NaN, which pandas uses for a missing value, is None."""
    decoder = json.JSONDecoder(parse_constant=lambda _: None)
    with open_table(path) as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                record = {column_key(key): value for key, value in decoder.decode(line).items()}
            except (ValueError, AttributeError, RecursionError) as error:
                raise InputError(
                    f"{path}, line {number}: each line must hold one JSON object, with no comments or trailing "
                    f"commas; this one reads {line.strip()[:60]!r}"
                ) from error
            yield record
