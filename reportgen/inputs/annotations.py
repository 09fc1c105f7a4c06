"""Labels and prompts that come with an image set."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from reportgen.core.errors import InputError
from reportgen.core.progress import log
from reportgen.inputs.file_index import FileIndex, composed, folded, with_slashes
from reportgen.inputs.records import read_json_lines, read_records
from reportgen.inputs.sources import list_files, printable

LABEL_COLUMNS = ("label", "class", "fine_label")
PROMPT_COLUMNS = ("prompt", "text", "caption")
METADATA_FILES = ("metadata.csv", "metadata.jsonl")
_FILE_COLUMNS = ("file_name", "filename", "file", "path", "image")


def folder_label(name: str) -> str | None:
    """A picture's class is the folder that holds it."""
    parts = name.rsplit("/", 2)
    return composed(parts[-2]) if len(parts) > 1 else None


def stylegan_labels(index: bytes, label: str) -> dict[str, str]:
    try:
        return {name: str(value) for name, value in json.loads(index).get("labels") or []}
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{label}: dataset.json is not a list of [file, label] pairs under 'labels'") from error


def imagefolder_annotations(folder: Path, metadata_name: str) -> dict[str, tuple[str | None, str | None]]:
    """Label and prompt by picture name, from a Hugging Face imagefolder's metadata file."""
    path = folder / metadata_name
    prefix = metadata_name.removesuffix(path.name)
    index = FileIndex(path.parent.name, list_files(path.parent))
    annotations: dict[str, tuple[str | None, str | None]] = {}
    unmatched = []
    for record in read_records(path, _FILE_COLUMNS) if path.suffix.lower() == ".csv" else read_json_lines(path):
        if not (written := _first_stated(record, _FILE_COLUMNS)):
            raise InputError(f"{path}: every row needs a 'file_name', and this has none: {record!r:.100}")
        written = with_slashes(written)
        if (name := index.find(written)) is None:
            unmatched.append(written)
        # A row that gives a picture's whole path wins over one that gives only its name.
        elif folded(name) == folded(written) or prefix + name not in annotations:
            annotations[prefix + name] = (_label(record), _words(record, PROMPT_COLUMNS))
    if unmatched:
        log.warning(f"{path}: rows that name no file were passed over ({len(unmatched):,}), such as '{unmatched[0]}'")
    return annotations


def _first_stated(record: Mapping[str, Any], columns: Iterable[str]) -> str:
    """The first value in these columns. Of several captions in a list, the first stands for all."""
    for column in columns:
        value = record.get(column)
        if column in PROMPT_COLUMNS and isinstance(value, list):
            value = next(iter(value), None)
        if value is not None and (text := printable(str(value)).strip()):
            return text
    return ""


def _words(record: Mapping[str, Any], columns: Iterable[str]) -> str | None:
    return " ".join(composed(_first_stated(record, columns)).split()) or None


def _label(record: Mapping[str, Any]) -> str | None:
    """pandas writes the class 3 as 3.0 once any row lacks a label."""
    label = _words(record, LABEL_COLUMNS)
    return label and re.sub(r"^(-?\d+)\.0$", r"\1", label)
