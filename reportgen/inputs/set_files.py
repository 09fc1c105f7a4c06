"""The files that decide what a folder or a glob holds: its own, and those that only describe them."""

import functools
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from reportgen.core.errors import InputError
from reportgen.inputs.file_lists import walk
from reportgen.inputs.metadata_files import (
    LABEL_SUFFIX,
    METADATA_FILES,
    PROMPT_SUFFIX,
    STYLEGAN_INDEX,
    Row,
    is_metadata,
    read_rows,
)
from reportgen.inputs.name_words import is_split
from reportgen.inputs.places import Place, matches


class SetFiles(NamedTuple):
    own: list[str]
    companions: list[str]
    """Labels and prompts beside a glob's matches, and metadata in a folder above, such as `../metadata.csv`."""
    reports: list[str]


def sidecar_keys(name: str) -> tuple[str, str]:
    """A picture's name without its suffix, and up to its first dot, which is WebDataset's key."""
    return name.rpartition(".")[0], name[: name.find(".", name.rfind("/") + 1)]


def set_files(place: Place, without: Collection[str] = ()) -> SetFiles:
    if not place.root.is_dir():
        return SetFiles([], [], [])
    found = walk(place.root, without, place.pattern or "**")
    if not place.pattern:
        return SetFiles(found.files, [*_metadata_above(place.root)], found.reports)
    own = [name for name in found.files if matches(place.pattern, name)]
    keys = {key for name in own for key in sidecar_keys(name)}
    folders = {
        parent for folder in {name.rpartition("/")[0] for name in own} for parent in (Path(folder) / "_").parents
    }

    def describes(name: str) -> bool:
        if is_metadata(name) or name.rpartition("/")[2] == STYLEGAN_INDEX:
            return Path(name).parent in folders
        if name.lower().startswith("receipts."):  # A gallery's.
            return True
        return name.lower().endswith((LABEL_SUFFIX, PROMPT_SUFFIX)) and name.rpartition(".")[0] in keys

    beside = sorted({*filter(describes, found.files)} - {*own})
    return SetFiles(own, [*_metadata_above(place.root), *beside], found.reports)


def path_of(folder: Path, name: str) -> Path:
    """Where a set's file is. Its `..` leads to the folder that the user sees above, not to the one above a link."""
    return Path(os.path.normpath(folder.absolute() / name)) if name.startswith("../") else folder / name


def rows_from_above(folder: Path, name: str) -> list[Row]:
    """The rows of a metadata file above the folder that are about its files, with their paths from the folder."""
    file, folder = path_of(folder, name), Path(os.path.normpath(folder.absolute()))
    prefix = f"{folder.relative_to(file.parent).as_posix()}/"
    rows = read_rows(file)
    if len(rows) == 1 and not rows[0].file:
        return rows if file.parent == folder.parent else []
    if inside := [row._replace(file=row.file[len(prefix) :]) for row in rows if row.file.startswith(prefix)]:
        return inside
    if not is_split(folder.name):
        return []
    # Without its split, a bare name could as well mean a namesake in another one.
    others = [file.parent, *(path for path in folder.parent.iterdir() if is_split(path.name) and path != folder)]
    return [
        row
        for row in rows
        if os.path.lexists(folder / row.file)
        and (row.split == folder.name if row.split else not any(os.path.lexists(path / row.file) for path in others))
    ]


@functools.lru_cache(64)
def _concerns(folder: Path, name: str, _stamp: object) -> bool:
    try:
        return bool(rows_from_above(folder, name))
    except (InputError, OSError):  # A split's metadata is then refused with the cause. Any other is not this set's.
        return name.count("../") == 1 and is_split(Path(os.path.normpath(folder)).name)


def _metadata_above(folder: Path) -> Iterator[str]:
    for name in (above + file for above in ("../../", "../") for file in METADATA_FILES):
        if os.path.isfile(path := path_of(folder, name)):  # noqa: PTH113  (False too where the folder may not be read)
            status = path.stat()
            if _concerns(folder.absolute(), name, (status.st_size, status.st_ctime_ns, folder.stat().st_mtime_ns)):
                yield name
