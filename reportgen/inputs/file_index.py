"""Finding the listed file that a typed name means. The name is only compared, never opened."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from reportgen.core.errors import InputError
from reportgen.inputs.file_lists import printable


def composed(text: str) -> str:
    """The text with each accented letter in one piece, since macOS stores them in two."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def with_slashes(written: str) -> str:
    """A typed path as a listing would spell it."""
    return posixpath.normpath(written.replace("\\", "/"))


class FileIndex:
    def __init__(self, folder_name: str, names: Iterable[str]) -> None:
        self._folder_name = folder_name
        self._exact = {printable(name): name for name in names}

    @cached_property
    def _loose(self) -> dict[str, list[str]]:
        """The files by each way that people refer to them: with or without their folders and their suffix."""
        files = defaultdict(list)
        for name in self._exact:
            forms = (name, f"{self._folder_name}/{name}", posixpath.basename(name))
            for spelling in {folded(part) for form in forms for part in (form, posixpath.splitext(form)[0])}:
                files[spelling].append(name)
        return files

    def find(self, written: str) -> str | None:
        """The file whose name is closest in spelling, if any is close enough."""
        if written in self._exact:
            return self._exact[written]
        matches = self._loose.get(folded(written), [])
        for spelt in (folded, composed):
            matches = [name for name in matches if spelt(name) == spelt(written)] or matches
        if len(matches) > 1:
            raise InputError(f"'{written}' could be {matches[0]} or {matches[1]}; write its whole path in the folder")
        return self._exact[matches[0]] if matches else None
