"""Metadata files: a row for each picture, with its label and its prompt."""

import ast
import functools
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from reportgen.core.errors import InputError, import_optional
from reportgen.inputs.file_index import composed, folded, with_slashes
from reportgen.inputs.file_lists import printable
from reportgen.inputs.foreign import foreign_kind
from reportgen.inputs.records import read_json_lines, read_records
from reportgen.inputs.tables import Packed, column_key

LABEL_TABLE = "labels.csv"
"""No standard says what it holds, so it counts only where it gives most of the pictures a label."""
METADATA_FILES = ("metadata.csv", "metadata.tsv", "metadata.jsonl", "metadata.parquet", LABEL_TABLE)
STYLEGAN_INDEX = "dataset.json"
LABEL_SUFFIX, PROMPT_SUFFIX = ".cls", ".txt"
LABEL_COLUMNS = ("label", "class", "fine_label", "labels", "cls", "class_name", "class_id")
PROMPT_COLUMNS = ("prompt", "text", "caption", "prompts", "captions", "txt")
FILE_COLUMNS = ("file_name", "filename", "file", "path", "image", "image_file_name")
_ID_COLUMNS = (*FILE_COLUMNS, "image_id", "image_name", "image_path", "id")
_WRITTEN_NUMBER = re.compile(r"-?\d{1,15}(\.0|(\.\d+)?e\+\d\d)?")
_WRITTEN_LIST = re.compile(r"""\[\s*(["'].*["']\s*)?]""", re.DOTALL)


class Row(NamedTuple):
    file: str
    """Empty in the only row of a file that describes its whole folder, as GenEval's do."""
    label: str | None
    prompt: str | None
    split: str


def is_metadata(name: str) -> bool:
    return name.rpartition("/")[2].lower() in METADATA_FILES


def is_label_table(name: str) -> bool:
    return name.replace(":", "/").rpartition("/")[2].lower() == LABEL_TABLE


def _words(value: object) -> str | None:
    text = value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)
    return " ".join(composed(printable(text)).lstrip("\ufeff").split()) or None


def label_text(value: object) -> str | None:
    """pandas writes the class 3 as 3.0 once any row lacks a label, and NumPy's savetxt as 3.0e+00."""
    label = None if value != value else _words(value)
    if label and _WRITTEN_NUMBER.fullmatch(number := folded(label).replace("−", "-")):
        return str(int(float(number))) if not number.isdecimal() and float(number).is_integer() else number
    return label


@functools.lru_cache(1 << 16)
def _class_text(written: str | bytes) -> str | None:
    text = label_text(written)
    return None if text in ("-1", "nan") else text


def class_of(written: object, names: Mapping[str, str]) -> str | None:
    """A label as pages show it. Datasets mark an unlabelled picture with -1."""
    text = None if written is None else _class_text(written if isinstance(written, bytes) else str(written))
    return text and names.get(text, text)


def prompt_text(value: object) -> str | None:
    """Of several captions the first stands for all, also where a table holds their list as text."""
    if isinstance(value, str) and _WRITTEN_LIST.fullmatch(value.strip()):
        with suppress(ValueError, SyntaxError, RecursionError):
            # Without commas, as NumPy prints a list, Python would join the captions into one.
            value = ast.literal_eval(re.sub(r"""(["'])\s+(["'])""", r"\1, \2", value.strip()))
    if isinstance(value, list | tuple):
        return next(filter(None, map(_words, value)), None)
    return _words(value)


def parquet_records(file: Path | Packed, known: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    arrow, parquet = (import_optional(name, f"reading {file}") for name in ("pyarrow", "pyarrow.parquet"))
    try:
        with parquet.ParquetFile(io.BytesIO(file.data) if isinstance(file, Packed) else file) as table:
            columns = [name for name in table.schema_arrow.names if column_key(name) in known]
            for batch in table.iter_batches(columns=columns):
                yield from ({column_key(key): value for key, value in row.items()} for row in batch.to_pylist())
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"{file} is damaged or not parquet: {error}") from error


def read_rows(file: Path | Packed) -> list[Row]:
    if not is_label_table(file.name if isinstance(file, Path) else str(file)):
        return _rows(file, FILE_COLUMNS)
    try:
        return [row for row in _rows(file, _ID_COLUMNS) if row.file and row.label]
    except InputError:
        return []


def _rows(file: Path | Packed, file_columns: tuple[str, ...]) -> list[Row]:
    if kind := foreign_kind(file.data if isinstance(file, Packed) else file):
        raise InputError(f"{file} is {kind}")
    records: Iterable[Mapping[str, Any]]
    if str(file).lower().endswith(".parquet"):
        records = parquet_records(file, (*file_columns, *LABEL_COLUMNS, *PROMPT_COLUMNS, "split"))
    else:
        records = read_json_lines(file) if str(file).lower().endswith(".jsonl") else read_records(file, file_columns)
    rows, nameless = [], None
    for record in records:
        written = next((text for key in file_columns if (text := str(record.get(key) or "").strip())), "")
        label = next(filter(None, (label_text(record[key]) for key in LABEL_COLUMNS if key in record)), None)
        prompt = next(filter(None, (prompt_text(record[key]) for key in PROMPT_COLUMNS if key in record)), None)
        rows.append(Row(written and with_slashes(printable(written)), label, prompt, str(record.get("split") or "")))
        nameless = nameless or (None if written else f"{record!r:.100}")
        if nameless and (len(rows) > 1 or not (label or prompt)):
            raise InputError(f"{file}: every row needs a 'file_name', and this has none: {nameless}")
    return rows
