"""Listing the files under a folder."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from reportgen.core.cache import CACHE_MARKER
from reportgen.core.folder import OwnedFolder
from reportgen.core.signatures import SIGNATURES_FILE
from reportgen.inputs.places import is_glob, matches, may_hold_matches

# Synology's file servers keep thumbnails in @eaDir.
_HIDDEN = re.compile(r"(?:^|[/\\])(?:\.(?!\.?(?:[/\\]|\Z))|(?:__MACOSX|@eaDir|\$RECYCLE\.BIN)(?:[/\\]|\Z))")


def is_hidden(name: str) -> bool:
    """Whether a path inside a set is an operating system's or editor's leftover."""
    return bool(_HIDDEN.search(name))


def printable(name: str) -> str:
    """A file name that can be written as UTF-8, whatever bytes it has on disk."""
    return name.encode("utf-8", "replace").decode()


def is_written_by_reportgen(folder: Path) -> bool:
    """A report or a cache, also where it was copied without its hidden files."""
    marks = ([".reportgen"], [CACHE_MARKER], ["results.json", "data", "tables"], ["assets/results.json"])
    return any(all((folder / name).exists() for name in names) for names in marks)


class Walk(NamedTuple):
    files: list[str]
    reports: list[str]
    """What reportgen wrote there."""


def walk(folder: Path, without: Collection[str] = (), pattern: str = "**") -> Walk:
    """The visible files of each folder that could hold a match. Links are followed, but not in circles."""
    found = Walk([], [])
    skipped = {*without}
    if (folder / "results.json").exists() and (written := OwnedFolder(folder).written_entries()):
        skipped |= {*written, SIGNATURES_FILE}
        found.reports.append("results.json")

    def visit(path: Path, prefix: str, ancestors: frozenset[Path]) -> None:
        real = path.resolve()
        if real in ancestors:
            return
        with os.scandir(path) as entries:
            for entry in entries:
                name = prefix + entry.name
                if is_hidden(entry.name) or name in skipped:
                    continue
                if not entry.is_dir():
                    if entry.is_file() or entry.is_symlink():
                        found.files.append(name)
                elif not may_hold_matches(pattern, name):
                    continue
                elif is_written_by_reportgen(Path(entry.path)):
                    found.reports.append(name)
                else:
                    visit(Path(entry.path), f"{name}/", ancestors | {real})

    visit(folder, "", frozenset())
    globs = [name for name in without if is_glob(name) and not os.path.lexists(folder / name)]
    files = [name for name in found.files if not any(matches(glob, name) for glob in globs)] if globs else found.files
    return Walk(sorted(files), sorted(found.reports))


def list_files(folder: Path, without: Collection[str] = ()) -> list[str]:
    """The sorted relative names of the visible files under a folder.

    The files, folders and globs named in `without` are left out, as is whatever reportgen wrote there.
    """
    return walk(folder, without).files
