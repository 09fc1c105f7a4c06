"""Finding the listed file that a typed name means."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from reportgen.core.errors import InputError, suggest
from reportgen.inputs.sources import printable


def folded(text: str) -> str:
    # macOS stores accents decomposed, and neither it nor Windows minds letter case.
    return unicodedata.normalize("NFKC", text).casefold()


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
        yield from {folded(spelling) for form in forms for spelling in (form, posixpath.splitext(form)[0])}

    def find(self, written: str) -> str | None:
        if written in self._exact:
            return self._exact[written]
        matches = self._loose.get(folded(written), [])
        if len(matches) > 1:
            raise InputError(f"'{written}' could be {matches[0]} or {matches[1]}; write its whole path in the gallery")
        return matches[0] if matches else None

    def hint(self, written: str) -> str:
        advice = suggest(written, self._exact)
        return f"; {advice}" if advice.startswith("did you mean") else ""
