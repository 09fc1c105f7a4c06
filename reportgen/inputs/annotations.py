"""Labels and prompts that come with an image set."""

import json
from pathlib import Path, PurePosixPath

from reportgen.core.errors import InputError

LABEL_COLUMNS = ("label", "class", "fine_label")
PROMPT_COLUMNS = ("prompt", "text", "caption")
METADATA_FILES = ("metadata.csv", "metadata.jsonl")


def folder_label(name: str) -> str | None:
    """A picture's class is the folder that holds it."""
    parts = name.rsplit("/", 2)
    return parts[-2] if len(parts) > 1 else None


def stylegan_labels(index: bytes, label: str) -> dict[str, str]:
    try:
        return {name: str(value) for name, value in json.loads(index).get("labels") or []}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{label}: dataset.json is not a list of [file, label] pairs under 'labels'") from error


def _records(path: Path) -> list[dict]:
    if path.suffix.lower() == ".csv":
        from reportgen.inputs.records import read_records

        return read_records(path, required="file_name")
    try:
        rows = [json.loads(line) for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]
        return [{key.lower(): value for key, value in row.items()} for row in rows]
    except (ValueError, AttributeError) as error:
        raise InputError(f"{path} must hold one JSON object on each line: {error}") from error


def imagefolder_annotations(folder: Path, metadata_name: str) -> dict[str, tuple[str | None, str | None]]:
    """Label and prompt by picture name, from a Hugging Face imagefolder's metadata file."""
    annotations = {}
    for record in _records(folder / metadata_name):
        if not record.get("file_name"):
            raise InputError(f"{folder / metadata_name}: every row needs a 'file_name'")
        label, prompt = (
            next((str(record[column]) for column in columns if record.get(column) not in (None, "")), None)
            for columns in (LABEL_COLUMNS, PROMPT_COLUMNS)
        )
        name = PurePosixPath(metadata_name).parent / str(record["file_name"]).replace("\\", "/")
        annotations[name.as_posix()] = (label, prompt)
    return annotations
