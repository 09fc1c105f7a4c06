"""A path as users write it: perhaps a glob, perhaps followed by `::KEY`."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, Self

_MAGIC = re.compile(r"[*?]|\[.+]")


class Place(NamedTuple):
    root: Path
    """A file or folder; for a glob, the folder in which it starts."""
    pattern: str = ""
    key: str = ""

    @classmethod
    def of(cls, path: Path) -> Self:
        """A name that exists is taken as it is, whatever signs it has."""
        key = ""
        if "::" in str(path) and not os.path.lexists(path):
            before, _, key = path.as_posix().rpartition("::")
            path = Path(before)
        root = Path()
        for index, part in enumerate(path.parts):
            if _MAGIC.search(part) and not os.path.lexists(root / part):
                return cls(root, "/".join(path.parts[index:]), key)
            root /= part
        return cls(path, "", key)

    @property
    def choice(self) -> str:
        """What follows the root."""
        return (f"/{self.pattern}" if self.pattern else "") + (f"::{self.key}" if self.key else "")


def _fits(pattern: list[str], parts: list[str], is_folder: bool) -> bool:
    if not pattern or not parts:
        return not pattern or is_folder
    if pattern[0] == "**":
        return _fits(pattern[1:], parts, is_folder) or _fits(pattern, parts[1:], is_folder)
    return fnmatchcase(parts[0], pattern[0]) and _fits(pattern[1:], parts[1:], is_folder)


def matches(pattern: str, name: str) -> bool:
    """Whether the glob matches the file or a folder above it. `**` stands for any folders."""
    return _fits(pattern.split("/"), name.split("/"), False)


def may_hold_matches(pattern: str, folder: str) -> bool:
    return _fits(pattern.split("/"), folder.split("/"), True)


def is_glob(name: str) -> bool:
    return bool(_MAGIC.search(name))
