"""Reading prompts that are given apart from their pictures: a list, a table, or COCO's captions."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic_core import core_schema

from reportgen.core.errors import InputError
from reportgen.core.hashing import digest_of
from reportgen.inputs.file_index import with_slashes
from reportgen.inputs.foreign import foreign_kind
from reportgen.inputs.metadata_files import FILE_COLUMNS, PROMPT_COLUMNS, label_text, parquet_records, prompt_text
from reportgen.inputs.pictures import is_picture_name
from reportgen.inputs.records import MAX_RECORD_BYTES, read_json_lines, read_records
from reportgen.inputs.sources import Source
from reportgen.inputs.tables import column_key, open_table

_ID_COLUMNS = ("image_id", "img_id", "id", "prompt_id", "case_number", "index", "idx", "key")
_MORE_FILE_COLUMNS = ("image_name", "image_path", "img_name", "img_path", "file_path", "filepath")
_KEY_COLUMNS = (*FILE_COLUMNS, *_MORE_FILE_COLUMNS, *_ID_COLUMNS)
_NAMED_LINE = re.compile(r"(?P<file>[^\t,;|]+?\.\w{3,4})(#\d+)?\s*[\t,;|:]\s*(?P<prompt>.+)")
_ID_LINE = re.compile(r"(?P<id>\d+) *[\t,;|:]\s*(?P<prompt>\D.*)")
_COUNTED_LINE = re.compile(r"[(\[#]?(?P<count>\d{1,9})(?P<mark>[.)\]]| +-)?\s+(?P<prompt>.+)")
_MOST_THINGS = 20
"""Prompts such as "1 cat" and "2 cats" count too, but no further."""
_TEXT_COLUMNS = ("prompt", "caption", *PROMPT_COLUMNS, "sentences")
"""Beside a caption, a column called "text" holds something else."""


class PromptRow(NamedTuple):
    text: str
    file: str = ""
    id: str = ""


@dataclass(frozen=True)
class Prompts:
    label: str
    rows: Sequence[PromptRow]
    captions: Sequence[PromptRow] = ()
    """Of COCO's file, every caption under its own id. `rows` has the first of each image."""

    @cached_property
    def texts(self) -> list[str]:
        return [row.text for row in self.rows]


class PromptSource(Source):
    """A file of prompts, or the prompts themselves."""

    listed: Sequence[str] = ()

    @classmethod
    def _validate(cls, value: Any, info: core_schema.ValidationInfo) -> Self:
        if isinstance(value, str) or not isinstance(value, Iterable):
            return super()._validate(value, info)
        items = list(value)
        if isinstance(value, Mapping | set) or not items or not all(isinstance(i, str) and i.strip() for i in items):
            raise ValueError("give a file, or a list with a text for each prompt")
        source = cls(f"a list of {len(items):,} prompts" if items[1:] else "a list of one prompt")
        source.listed, source._digest = items, digest_of(items)
        return source

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        """A list has no file to be found in again, so the saved plan holds it."""
        saved = core_schema.plain_serializer_function_ser_schema(lambda source: source.listed or source.label)
        return core_schema.with_info_plain_validator_function(cls._validate, serialization=saved)

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: object) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}

    @cached_property
    def prompts(self) -> Prompts:
        if self.listed:
            return _of_records(self.label, self.listed)
        self.watch()
        prompts = _read(self.require_path("the prompts"), self.label)
        if not prompts.rows:
            raise InputError(f"{self.label} holds no prompts")
        return prompts


def _read(path: Path, label: str) -> Prompts:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise InputError(f"the prompts must be one file, and {label} is a folder")
    if suffix == ".parquet":
        return _of_records(label, parquet_records(path, (*_KEY_COLUMNS, *PROMPT_COLUMNS)))
    if suffix in (".yml", ".yaml"):
        raise InputError(f"{label} is YAML; put its list in the plan, or save it with a prompt on each line")
    if kind := foreign_kind(path):
        raise InputError(f"{label} is {kind}")
    if suffix in (".jsonl", ".ndjson"):
        return _of_records(label, read_json_lines(path))
    with open_table(path, MAX_RECORD_BYTES) as file:
        text = file.read()
    if suffix == ".json":
        return _of_json(label, text)
    lines = [line.strip() for line in text.split("\n") if prompt_text(line)]
    has_title = bool(lines) and column_key(lines[0]).rstrip(":s") in ("prompt", "caption")
    if suffix in (".csv", ".tsv"):
        # One column that was typed by hand has commas without quotes.
        is_table = not has_title or any(line.startswith('"') or _is_header(line) for line in lines)
    else:
        is_table = bool(lines) and _is_header(lines[0])
    if is_table:
        return _of_records(label, read_records(path, PROMPT_COLUMNS))
    lines = lines[has_title:]
    named = [found.groupdict() for found in map(_NAMED_LINE.fullmatch, lines) if found]
    is_named = len(named) == len(lines) and all(is_picture_name(record["file"]) for record in named)
    return _of_records(label, named if is_named else _without_numbers(lines))


def _without_numbers(lines: Sequence[str]) -> Sequence[Any]:
    """Where every line starts with an id of its own, or with its place in a list."""
    keyed = [found.groupdict() for found in map(_ID_LINE.fullmatch, lines) if found]
    if len({record["id"] for record in keyed}) == len(lines) > 1:
        return keyed
    counted = list(filter(None, map(_COUNTED_LINE.fullmatch, lines)))
    counts = [int(found["count"]) for found in counted]
    is_counting = all(now in (0, 1, before + 1) for before, now in pairwise(counts))
    is_list = all(found["mark"] for found in counted) or (is_counting and max(counts) > _MOST_THINGS)
    return [found["prompt"] for found in counted] if len(counted) == len(lines) > 1 and is_list else lines


def _is_header(line: str) -> bool:
    """A prompt may have the word "text" between commas too, but no tabs or names of other columns."""
    cells = {column_key(cell) for cell in re.split(r"[\t,;|]", line)}
    is_of_columns = "\t" in line or cells <= {*_KEY_COLUMNS, *PROMPT_COLUMNS} or {"prompt", "caption"} & cells
    return len(cells) > 1 and bool(is_of_columns and cells & {*PROMPT_COLUMNS})


def _of_json(label: str, text: str) -> Prompts:
    try:
        value = json.loads(text, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{label} is not JSON ({error}); name a file with an object on each line .jsonl") from error
    if isinstance(value, dict) and "annotations" in value:
        return _of_coco(label, value)
    if isinstance(value, dict) and isinstance(value.get("images"), list):  # Such as Karpathy's splits.
        value = value["images"]
    if isinstance(value, dict):
        listed = next((item for key, item in value.items() if column_key(key) in PROMPT_COLUMNS), None)
        value = listed or [
            {"id": key} | (item if isinstance(item, dict) else {"prompt": item}) for key, item in value.items()
        ]
    if not isinstance(value, list):
        raise InputError(f"{label} holds no list of prompts")
    return _of_records(label, value)


def _of_coco(label: str, document: Mapping[str, Any]) -> Prompts:
    try:
        captions = [{"prompt": note["caption"], "id": note.get("id")} for note in document["annotations"]]
        first = {image["id"]: {"file": image.get("file_name")} for image in document.get("images", ())}
        for note in document["annotations"]:
            first.setdefault(note["image_id"], {}).setdefault("prompt", note["caption"])
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{label} is not COCO's captions, where each of the 'annotations' has an 'image_id' and a 'caption'"
        ) from error
    images = [record | {"id": key} for key, record in first.items() if "prompt" in record]
    return Prompts(label, _of_records(label, images).rows, _of_records(label, captions).rows)


def _first(record: Mapping[str, Any], columns: Sequence[str]) -> Any:
    return next((record[key] for key in columns if record.get(key) not in (None, "")), None)


def _names_a_picture(cell: Any) -> bool:
    """Whatever its column is called."""
    return isinstance(cell, str) and is_picture_name(cell) and "://" not in cell


def _of_records(label: str, records: Iterable[Any]) -> Prompts:
    rows = []
    for number, written in enumerate(records, 1):
        record = {column_key(k): v for k, v in written.items()} if isinstance(written, dict) else {"prompt": written}
        prompt, file = _first(record, _TEXT_COLUMNS), _first(record, FILE_COLUMNS)
        if isinstance(prompt, list):
            prompt = [_first(item, ("raw", *PROMPT_COLUMNS)) if isinstance(item, dict) else item for item in prompt]
        file = file or next((cell for cell in record.values() if cell is not prompt and _names_a_picture(cell)), None)
        if not (text := isinstance(prompt, str | list) and prompt_text(prompt)):
            raise InputError(f"{label}: row {number:,} has no text under 'prompt' or 'caption': {written!r:.100}")
        file = file.get("path") if isinstance(file, dict) else file  # A dataset's column of pictures.
        name = with_slashes(str(file)) if isinstance(file, str | int) else ""
        rows.append(PromptRow(text, name, label_text(_first(record, _ID_COLUMNS)) or ""))
    return Prompts(label, rows)
