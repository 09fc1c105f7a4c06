"""Receipts: what the maker of a gallery says about each picture."""

import re
from pathlib import PureWindowsPath
from typing import Any

from pydantic import ValidationInfo, field_validator

from reportgen.core.hashing import digest_of
from reportgen.core.models import PlanModel, plain_key
from reportgen.core.results import Origin
from reportgen.inputs.file_index import folded, with_slashes
from reportgen.inputs.sources import printable

_ORIGINS = {
    "": "unstated",
    "photo": "real",
    "photograph": "real",
    "ai": "generated",
    "ai_generated": "generated",
    "synthetic": "generated",
}
_BLANKS = {"", "-", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "none", "unknown", "tbd", "todo"}
_PATH_ON_A_DISK = re.compile(r"""["']?(file:/|[a-z]:[/\\]|[/\\~])""", re.IGNORECASE)
_RESERVED = re.compile(
    r"\ball[ _-]*rights?[ _-]*(are )?reserved|alle rechte vorbehalten|tous droits réservés"
    r"|todos los derechos reservados"
)


def reserves_rights(text: str) -> bool:
    return bool(_RESERVED.search(" ".join(text.lower().split())))


def _publishable(place: str) -> str:
    """A path on its author's disk as its last name, with a tag that tells it from namesakes in other folders."""
    if not _PATH_ON_A_DISK.match(place):
        return place
    *folders, name = re.split(r"[/\\]", place.strip("\"'/\\"))
    return f"{name} (folder {digest_of(folders)[:8]})"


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
            word = plain_key(folded(text).rstrip("."))
            return _ORIGINS.get(word, word)
        return _publishable(text) if info.field_name in ("source", "collection") else text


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
        name = with_slashes(written)
        if name == ".":
            raise ValueError("it names no file")
        if PureWindowsPath(name).root or name.split("/")[0] in ("..", "~") or "://" in written:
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
