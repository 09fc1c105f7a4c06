"""Receipts: what the maker of a gallery says about each picture, in CSV, YAML or JSON."""

import json
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml
from pydantic import ValidationError, ValidationInfo, field_validator

from reportgen.core.errors import InputError, suggest
from reportgen.core.files import write_csv, write_text
from reportgen.core.models import PlanModel, plain_key
from reportgen.core.results import Origin
from reportgen.inputs.sources import printable
from reportgen.inputs.tables import read_records
from reportgen.inputs.yaml_files import read_yaml

SUFFIXES = (".csv", ".tsv", ".yml", ".yaml", ".json")
MAX_BYTES = 64 << 20

_OTHER_NAMES = {
    "file": ("filename", "file_name", "path", "image", "picture"),
    "source": ("source_id", "source_url", "url"),
    "author": ("creator", "photographer", "attribution", "credit"),
    "licence": ("license",),
    "alt_text": ("alt", "alttext"),
    "sha256": ("sha_256", "hash"),
    "transformations": ("transformation", "changes", "edits"),
    "label": ("class",),
}
_ORIGINS = {
    "": "unstated",
    "photo": "real",
    "photograph": "real",
    "ai": "generated",
    "ai_generated": "generated",
    "synthetic": "generated",
}
_BLANKS = {"", "-", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "none", "unknown", "tbd", "todo"}


def _folded(text: str) -> str:
    # macOS stores accents decomposed, and neither it nor Windows minds letter case.
    return unicodedata.normalize("NFKC", text).casefold()


class Credit(PlanModel):
    """Who made a picture, and on what terms it may be used."""

    author: str = ""
    """Whom to credit."""
    licence: str = ""
    """An SPDX name such as `CC-BY-4.0`, or a Creative Commons name or address."""
    collection: str = ""
    """The dataset or site that it came from. Unlike `source`, pictures may share it and still be distinct."""
    origin: Origin = "unstated"
    """Whether it is a real photograph or was generated."""

    @field_validator("*", mode="before")
    @classmethod
    def _as_text(cls, value: Any, info: ValidationInfo) -> Any:
        """One line of text. A placeholder such as `n/a` states nothing, and a list is its items."""
        is_text_field = info.field_name in Receipt.model_fields
        if is_text_field and isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = "; ".join(value)
        if not isinstance(value, str):
            return value
        if info.field_name == "file":
            return printable(value.strip())
        text = " ".join(printable(value).replace("\0", " ").split())
        text = "" if text.lower() in _BLANKS else text
        if info.field_name == "origin":
            word = plain_key(_folded(text).rstrip("."))
            return _ORIGINS.get(word, word)
        return text


class Receipt(Credit):
    """What is said about one picture. A name alone is short for `file: ...`."""

    file: str
    """The picture's path inside the gallery."""
    source: str = ""
    """The address or identifier of the original. Pictures that share it count as one source."""
    label: str = ""
    """What it is said to show."""
    alt_text: str = ""
    """A description for readers who cannot see it."""
    sha256: str = ""
    """The hash that the file should have."""
    transformations: str = ""
    """What was done to the original."""

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        return {"file": value}

    @field_validator("file")
    @classmethod
    def _inside_the_gallery(cls, written: str) -> str:
        name = posixpath.normpath(written.replace("\\", "/"))
        if name == ".":
            raise ValueError("it names no file")
        if PureWindowsPath(name).anchor or name.split("/")[0] in ("..", "~") or "://" in written:
            raise ValueError(f"'{written[:200]}' leads outside the gallery; write the path from the gallery's folder")
        return name

    @field_validator("sha256")
    @classmethod
    def _is_a_hash(cls, written: str) -> str:
        digest = written.lower().removeprefix("sha256:").strip()
        if digest and not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise ValueError(f"'{written[:80]}' is not a SHA-256, which has 64 hexadecimal digits")
        return digest

    def over(self, fallback: Credit | None) -> "Receipt":
        """This receipt, with what it leaves blank taken from another."""
        stated = fallback.model_dump(exclude_defaults=True) if fallback else {}
        return self.model_copy(update=stated | self.model_dump(exclude_defaults=True))


COLUMNS = (
    "file",
    "source",
    "author",
    "licence",
    "origin",
    "alt_text",
    "sha256",
    "transformations",
    "label",
    "collection",
)
_FIELD_OF = {name: field for field in COLUMNS for name in (field, *_OTHER_NAMES.get(field, ()))}
_FILE_NAMES = ("file", *_OTHER_NAMES["file"])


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
    for number, record in enumerate(_records(path), 1):
        if not isinstance(record, Mapping):
            raise InputError(f"{path}, receipt {number}: expected keys such as 'file' and 'author', not {record!r:.60}")
        written = {plain_key(key): value for key, value in record.items()}
        if len(written) < len(record):
            raise InputError(f"{path}, receipt {number}: a key is given twice")
        unknown |= dict.fromkeys(key for key in written if key not in _FIELD_OF)
        # A field's own name wins over its other names.
        fields = {field: written[name] for name, field in reversed(_FIELD_OF.items()) if written.get(name)}
        try:
            receipt = Receipt.model_validate({"file": ""} | fields)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            value = "" if first["type"] == "value_error" else f", not {first['input']!r:.60}"
            raise InputError(f"{path}, receipt {number}, {first['loc'][0]}: {cause}{value}") from error
        if receipts.setdefault(receipt.file, receipt) != receipt:
            raise InputError(f"{path}, receipt {number}: {receipt.file} already has a different receipt")
    if not receipts:
        raise InputError(f"{path} holds no receipts")
    return list(receipts.values()), list(unknown)


def _records(path: Path) -> Iterable[Any]:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix not in (*SUFFIXES, ".txt"):
        raise InputError(f"{path}: receipts must be a CSV, YAML or JSON file")
    if suffix in (".csv", ".tsv", ".txt"):
        return read_records(path, _FILE_NAMES)
    document = _read_json(path) if suffix == ".json" else read_yaml(path, MAX_BYTES)
    if isinstance(document, dict):
        keys = {plain_key(key) for key in document}
        lists = [value for value in document.values() if isinstance(value, list)]
        if keys & set(_FILE_NAMES):
            return [document]
        if len(lists) == 1:  # A list under a heading such as `receipts:`.
            return lists[0]
        if all(isinstance(value, dict | None) for value in document.values()):
            return [{"file": name} | (record or {}) for name, record in document.items()]
    if not isinstance(document, list):
        raise InputError(f"{path} must hold a list of receipts, each with a 'file'")
    return document


def _read_json(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
            raise ValueError(f"the key '{repeated[0]}' is given twice")
        return dict(pairs)

    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path} has {size:,} bytes; the limit is {MAX_BYTES:,}")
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


class FileIndex:
    """Finds the picture that a receipt means among those listed. A receipt's path is never opened."""

    def __init__(self, folder_name: str, names: Iterable[str]) -> None:
        self._exact = {printable(name): name for name in names}
        self._loose: defaultdict[str, list[str]] = defaultdict(list)
        for shown, name in self._exact.items():
            for spelling in self._spellings(folder_name, shown):
                self._loose[spelling].append(name)

    @staticmethod
    def _spellings(folder_name: str, name: str) -> Iterator[str]:
        """The ways that people refer to a file: with or without its folders and its suffix."""
        forms = {name, f"{folder_name}/{name}", posixpath.basename(name)}
        yield from {_folded(spelling) for form in forms for spelling in (form, posixpath.splitext(form)[0])}

    def find(self, written: str) -> str | None:
        if written in self._exact:
            return self._exact[written]
        matches = self._loose.get(_folded(written), [])
        if len(matches) > 1:
            raise InputError(f"'{written}' could be {matches[0]} or {matches[1]}; write its whole path in the gallery")
        return matches[0] if matches else None

    def hint(self, written: str) -> str:
        advice = suggest(written, self._exact)
        return f"; {advice}" if advice.startswith("did you mean") else ""
