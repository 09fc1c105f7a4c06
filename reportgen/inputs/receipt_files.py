"""Reading and writing receipts as CSV, YAML or JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from reportgen.core.errors import InputError
from reportgen.core.files import limited_size, write_csv, write_text
from reportgen.core.models import plain_key
from reportgen.core.progress import log
from reportgen.inputs.receipts import Credit, Receipt, reserves_rights
from reportgen.inputs.records import read_records
from reportgen.inputs.sources import printable
from reportgen.inputs.yaml_files import read_yaml

SUFFIXES = (".csv", ".tsv", ".yml", ".yaml", ".json")
MAX_BYTES = 64 << 20

# Each field of a receipt in the order that it is written, with the other names that people give it.
COLUMNS = {
    "file": ("filename", "file_name", "path", "image", "picture"),
    "source": ("source_id", "source_url", "url"),
    "author": ("creator", "photographer", "attribution", "credit"),
    "licence": ("license",),
    "origin": (),
    "alt_text": ("alt", "alttext"),
    "sha256": ("sha_256", "hash"),
    "transformations": ("transformation", "changes", "edits"),
    "label": ("class",),
    "collection": (),
}
_FIELD_OF = {name: field for field, others in COLUMNS.items() for name in (field, *others)}
_FILE_NAMES = ("file", *COLUMNS["file"])


def find_receipts(folder: Path) -> Path | None:
    """The file named `receipts` at the top of a gallery."""
    found = sorted(p for p in folder.iterdir() if p.stem.lower() == "receipts" and p.suffix.lower() in SUFFIXES)
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one, or name it with --receipts")
    return found[0] if found else None


def read_receipts(path: Path) -> tuple[list[Receipt], list[str]]:
    """The receipts in a file, and the names of the columns that mean nothing here."""
    receipts: dict[str, Receipt] = {}
    unknown: dict[str, None] = {}
    read: set[str] = set()
    for number, record in enumerate(_records(path), 1):
        if not isinstance(record, Mapping):
            raise InputError(f"{path}, receipt {number}: expected keys such as 'file' and 'author', not {record!r:.60}")
        written = {plain_key(key): value for key, value in record.items()}
        if len(written) < len(record):
            raise InputError(f"{path}, receipt {number}: a key is given twice")
        unknown |= dict.fromkeys(printable(key) for key in written if key not in _FIELD_OF)
        # A field's own name wins over its other names.
        fields = {field: written[name] for name, field in reversed(_FIELD_OF.items()) if written.get(name)}
        try:
            receipt = Receipt.model_validate({"file": ""} | fields)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            value = "" if first["type"] == "value_error" else f", not {first['input']!r:.60}"
            raise InputError(f"{path}, receipt {number}, {first['loc'][0]}: {cause}{value}") from error
        # The notice has no usual column: it is found under `rights`, `copyright`, `terms` and `notes`.
        notices = [key for key, value in written.items() if key not in _FIELD_OF and _is_notice(value)]
        if notices and not receipt.licence:
            receipt = receipt.model_copy(update={"licence": "All rights reserved"})
            read.update(map(printable, notices))
        if receipts.setdefault(receipt.file, receipt) != receipt:
            raise InputError(f"{path}, receipt {number}: {receipt.file} already has a different receipt")
    if not receipts:
        raise InputError(f"{path} holds no receipts")
    return list(receipts.values()), [key for key in unknown if key not in read]


def _is_notice(value: Any) -> bool:
    lines = value if isinstance(value, list) else [value]
    return any(isinstance(line, str) and reserves_rights(line) for line in lines)


def _records(path: Path) -> Iterable[Any]:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix not in (*SUFFIXES, ".txt"):
        raise InputError(f"{path}: receipts must be a CSV, YAML or JSON file")
    if suffix in (".csv", ".tsv", ".txt"):
        return read_records(path, _FILE_NAMES)
    document = _read_json(path) if suffix == ".json" else read_yaml(path, MAX_BYTES)
    records = _unwrapped(document, path) if isinstance(document, dict) else document
    if not isinstance(records, list):
        raise InputError(f"{path} must hold a list of receipts, each with a 'file'")
    return records


def _unwrapped(document: dict[Any, Any], path: Path) -> Any:
    """The receipts in a mapping: under a heading, as the mapping itself, or by file name."""
    entries = {plain_key(key): value for key, value in document.items()}
    headings = [
        key
        for key, value in entries.items()
        if isinstance(value, list) or (key == "receipts" and isinstance(value, dict))
    ]
    if entries.keys() & _FILE_NAMES and "receipts" not in headings:
        return [document]
    if len(headings) == 1:
        if beside := [key for key in entries if _FIELD_OF.get(key) in Credit.model_fields]:
            log.warning(f"{path}: '{beside[0]}' beside the list was not read; give it in each receipt")
        inner = entries[headings[0]]
        return _unwrapped(inner, path) if isinstance(inner, dict) else inner
    if all(isinstance(value, dict | None) for value in document.values()):
        return [{"file": name} | (record or {}) for name, record in document.items()]
    return None


def _read_json(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
            raise ValueError(f"the key '{repeated[0]}' is given twice")
        return dict(pairs)

    limited_size(path, MAX_BYTES)
    try:
        return json.loads(
            path.read_bytes(), object_pairs_hook=without_repeats, parse_int=str, parse_float=str, parse_constant=str
        )
    except json.JSONDecodeError as error:
        near = " ".join(error.doc[max(0, error.pos - 20) : error.pos + 20].split())
        raise InputError(
            f"{path}, line {error.lineno}: not valid JSON near {near!r} ({error.msg}); "
            "JSON allows no comments, code fences or trailing commas"
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error


def write_receipts(path: Path, receipts: Sequence[Receipt]) -> None:
    """Write every column, as CSV or JSON where the suffix says so, and otherwise as YAML."""
    rows = [{column: getattr(receipt, column) for column in COLUMNS} for receipt in receipts]
    suffix = path.suffix.lower()
    if suffix == ".csv":
        for row in rows:  # Spreadsheets take a leading =, +, - or @ for a formula.
            row["file"] = re.sub(r"^(?=\s*[-+=@])", "./", row["file"])
        write_csv(path, {column: [row[column] for row in rows] for column in COLUMNS})
    elif suffix == ".json":
        write_text(path, json.dumps(rows, indent=2, ensure_ascii=False) + "\n")
    else:
        write_text(path, yaml.safe_dump(rows, sort_keys=False, allow_unicode=True))
