"""Reading the raters' files of votes, and refusing those that must not count."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from reportgen.core.errors import InputError
from reportgen.core.files import limited_size
from reportgen.inputs.sources import ELSEWHERE, Source
from reportgen.suites.images.votes.key import KEY_SUFFIX, QUESTIONS, Ask, Key, find_key

MAX_BYTES = 1 << 20
_NEVER_VOTES = (KEY_SUFFIX, ".html", ".md", "thumbs.db", "desktop.ini")
_PAGES_NAME = re.compile(r"votes-[0-9a-f]{8}\.json")
_IN_A_MESSAGE = re.compile(r"\{[^{}]*(?:\}|(?=\{)|\Z)")
_VOTES_END = re.compile(r"\]\s*\]")
_AS_TYPED = str.maketrans("“”„\xa0>", '"""  ')
"""Undoes what mail programs do to text: curly quotes, no-break spaces, and the marks of a quoted reply."""
_NO_COINCIDENCE = 10
"""Each rater gets an order of their own, so two files that share this many votes in order are one rater's."""


class VoteFile(BaseModel):
    kind: Literal["reportgen-votes"]
    study: str = Field(pattern=r"^[0-9a-f]{16}$")
    rater: str = Field(min_length=1)
    """Drawn at random by the page."""
    votes: list[tuple[NonNegativeInt, Literal[0, 1]]] = Field(min_length=1)
    """Each trial's index and answer, in the order in which they were given."""


@dataclass
class Study:
    key: Key
    files: dict[str, VoteFile] = field(default_factory=dict)
    """By the name to give in a message."""


def anonymous(sources: list[Source]) -> list[Source]:
    """A report lists its inputs, and a file or folder of one rater's votes may be named after them."""
    places = [source.place.root for source in sources if source.path]
    is_one_folder = len({place.parent for place in places}) == 1
    for number, source in enumerate(sources, 1):
        if source.path and source.exists():
            is_as_saved = is_one_folder and len(places) > 1 and _PAGES_NAME.fullmatch(source.path.name)
            if not is_as_saved and len(list(_paths([source]))) == 1:
                source.label = f"{ELSEWHERE}votes-{number}"
    return sources


def _paths(sources: Sequence[Source]) -> Iterator[tuple[str, Path]]:
    for source in sources:
        if source.path is None:
            raise InputError("votes must be files, or a folder of them")
        for path in source.paths():
            if not path.name.lower().endswith(_NEVER_VOTES):
                yield str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path), path


def _files(sources: Sequence[Source]) -> Iterator[tuple[str, Path, VoteFile]]:
    """A saved message has words around the votes, and one file may hold those of several raters."""
    for name, path in _paths(sources):
        limited_size(path, MAX_BYTES)
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data), "replace").translate(_AS_TYPED)
        parts = [part for part in _IN_A_MESSAGE.findall(text) if "votes" in part] or [text]
        if "{" in text and _VOTES_END.search(_IN_A_MESSAGE.sub("", text)):
            raise InputError(f"{name} holds votes whose beginning is cut off; paste each rater's text whole")
        for number, part in enumerate(parts, 1):
            own = f"{name} (part {number})" if len(parts) > 1 else name
            yield own, path, _read(own, part)


def _read(name: str, text: str) -> VoteFile:
    try:
        return VoteFile.model_validate(json.loads(text))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"'{'.'.join(map(str, first['loc']))}': {first['msg']}" if first["loc"] else "it holds something else"
    except (ValueError, RecursionError) as error:
        cause = f"it is not JSON: {error}"
    raise InputError(f"{name} is not a file of votes as a study's page gives it; {cause}")


def _study_of(name: str, path: Path, file: VoteFile, studies: dict[Ask, Study]) -> Study:
    if known := next((study for study in studies.values() if study.key.study == file.study), None):
        return known
    if (key := find_key(file.study, path)) is None:
        raise InputError(
            f"{name} holds votes of a study whose key was not found; `reportgen study --out NAME` wrote it as "
            f"NAME{KEY_SUFFIX}: put that file, unedited, beside the votes"
        )
    if key.ask in studies:
        other = next(iter(studies[key.ask].files))
        raise InputError(f"{name} is from another study of '{QUESTIONS[key.ask]}' than {other}; give the votes of one")
    return studies.setdefault(key.ask, Study(key))


def read_studies(sources: Sequence[Source]) -> dict[Ask, Study]:
    """At most one study of each question."""
    studies: dict[Ask, Study] = {}
    seen: dict[tuple[object, ...], str] = {}
    for name, path, file in _files(sources):
        study, trials = _study_of(name, path, file, studies), {trial for trial, _ in file.votes}
        if len(trials) < len(file.votes) or max(trials) >= len(study.key.trials):
            raise InputError(f"{name} was altered: it answers a trial twice, or one that its study does not have")
        opening = file.votes[:_NO_COINCIDENCE] if len(file.votes) >= _NO_COINCIDENCE else [file.rater]
        for mark in {(file.study, file.rater), (file.study, *opening)}:
            if earlier := seen.get(mark):
                counts = f"{len(file.votes):,} and {len(study.files[earlier].votes):,} votes"
                raise InputError(f"{name} and {earlier} are from the same rater ({counts}); give only the later one")
            seen[mark] = name
        study.files[name] = file
    if sources and not studies:
        raise InputError(f"{sources[0].written} holds no votes; a study's page gives each rater a file of them")
    return studies
