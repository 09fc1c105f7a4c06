"""The key of a study: which pictures each of its trials shows. Raters never get it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from reportgen.core.cache import cache_folder, cache_root
from reportgen.core.files import replacing, write_text
from reportgen.core.hashing import digest_of
from reportgen.core.results import Record
from reportgen.inputs.listings import Entry

Ask = Literal["real", "better"]
QUESTIONS: dict[Ask, str] = {"real": "Real or generated?", "better": "Which is better?"}
KEY_SUFFIX = ".key.json"
CALLED_REAL = 0
"""The first answer to `real`. An answer to `better` is the index of the chosen picture."""


def fingerprint(entries: Iterable[Entry]) -> str:
    """Of a set's pixels alone, so that votes outlive a change of names, order or container."""
    return digest_of(sorted(entry.key for entry in entries if not entry.problem))


class StudiedSet(Record):
    name: str
    fingerprint: str
    is_reference: bool = False


class Shown(Record):
    owner: int
    """An index into the key's sets."""
    sample: str


class Key(Record):
    kind: Literal["reportgen study key"] = "reportgen study key"
    ask: Ask
    salt: str
    """Keeps the study's name, which raters see, from confirming a guess at the key."""
    matched_by: str = ""
    """What the two pictures of a pair have in common."""
    sets: list[StudiedSet]
    trials: list[list[Shown]]

    @cached_property
    def study(self) -> str:
        """The name that votes carry. It follows from the content, so they fit no other key and no edited one."""
        return digest_of(self.model_dump(exclude_defaults=True))[:16]

    def save(self, path: Path) -> None:
        """With a copy in the cache, so that this machine finds it wherever the votes lie."""
        text = self.model_dump_json() + "\n"
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
        with replacing(cache_folder("places") / f"{self.study}{KEY_SUFFIX}") as temporary:
            write_text(temporary, text)


def _places(study: str, votes: Path) -> Iterator[Path]:
    yield cache_root() / "places" / f"{study}{KEY_SUFFIX}"
    for folder in (*votes.absolute().parents[:3], Path.cwd()):
        yield from folder.glob(f"*{KEY_SUFFIX}")


def find_key(study: str, votes: Path) -> Key | None:
    """In the cache, beside a file of votes, in the two folders above it, or in the working folder."""
    for path in _places(study, votes):
        with suppress(OSError, ValueError):
            if (key := Key.model_validate_json(path.read_text(encoding="utf-8-sig"))).study == study:
                return key
    return None
