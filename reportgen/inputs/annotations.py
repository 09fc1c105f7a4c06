"""Joining labels and prompts to pictures, from metadata files, files beside them, and their folders."""

import json
import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.progress import log
from reportgen.inputs.file_index import FileIndex, folded
from reportgen.inputs.members import Container, Folder, Member, as_bytes, read_members
from reportgen.inputs.metadata_files import (
    LABEL_SUFFIX,
    PROMPT_SUFFIX,
    STYLEGAN_INDEX,
    Row,
    is_label_table,
    is_metadata,
    label_text,
    read_rows,
)
from reportgen.inputs.name_words import is_split, shard_folders
from reportgen.inputs.pictures import is_picture_name
from reportgen.inputs.set_files import rows_from_above, sidecar_keys
from reportgen.inputs.tables import Packed

_NO_CLASS = {"images", "imgs", "samples", "data"}
_MAX_SIDECAR_BYTES = 1 << 20
Stated = tuple[object, object]
"""A label and a prompt."""
Rows = dict[tuple[Container, str], Row]
"""By each picture's container and name."""


def annotate(pictures: Sequence[Member], everything: Sequence[Member], rows: Rows) -> tuple[list[Stated], set[Member]]:
    """The label and prompt of each picture, and the members that were read for them."""
    has_labels = any(row.label for row in rows.values())
    metadata = [m for m in everything if is_metadata(m.name) and (has_labels or not is_label_table(m.name))]
    indices = [member for member in everything if member.name.rpartition("/")[2] == STYLEGAN_INDEX]
    sidecars = _sidecars(pictures, everything)
    used = {member for pair in sidecars for member in pair if member}
    in_order = [member for member in everything if member in used] if used else []
    texts = dict(zip(in_order, map(_text, read_members(in_order)), strict=True))
    implied = _stylegan_labels(indices) or _folder_labels(pictures)
    stated: list[Stated] = []
    for picture, (label_file, prompt_file) in zip(pictures, sidecars, strict=True):
        row = rows.get((picture.container, picture.name))
        label = (row and row.label) or (label_file and texts[label_file]) or implied.get(picture.name)
        stated.append((label, (row and row.prompt) or (prompt_file and texts[prompt_file])))
    return stated, {*used, *metadata, *indices}


def _text(data: Path | bytes) -> str:
    return as_bytes(data)[:_MAX_SIDECAR_BYTES].decode("utf-8-sig", "replace").strip()


def _sidecars(pictures: Sequence[Member], everything: Sequence[Member]) -> list[tuple[Member | None, ...]]:
    """Each picture's `KEY.cls` and `KEY.txt`. Where a tar repeats a key, they pair up in order."""
    files = defaultdict(list)
    for member in everything:
        if (suffix := member.name[-4:].lower()) in (LABEL_SUFFIX, PROMPT_SUFFIX):
            files[member.container, member.name[:-4], suffix].append(member)
    if not files:
        return [(None, None)] * len(pictures)
    seen: Counter[tuple[Container, str]] = Counter()

    def beside(picture: Member, suffix: str) -> Member | None:
        found = next(
            filter(None, (files.get((picture.container, key, suffix)) for key in sidecar_keys(picture.name))), []
        )
        return found[min(seen[picture.container, picture.name], len(found) - 1)] if found else None

    pairs: list[tuple[Member | None, ...]] = []
    for picture in pictures:
        pairs.append((beside(picture, LABEL_SUFFIX), beside(picture, PROMPT_SUFFIX)))
        seen[picture.container, picture.name] += 1
    return pairs


def _are_uneven(parent: str, names: Collection[str], folders: Mapping[str, list[str]]) -> bool:
    """Shards are of one size, but for the last. Classes that are numbered like them, as GTSRB's are, seldom are."""
    sizes = [len(folders.get(posixpath.join(parent, name), ())) for name in sorted(names)[:-1]]
    return len(sizes) > 1 and all(map(str.isdecimal, names)) and 0 < 2 * min(sizes) < max(sizes)


def _folder_labels(pictures: Sequence[Member]) -> dict[str, str]:
    """A picture's class is the nearest folder above it that is neither a shard nor a mere holder."""
    folders = defaultdict(list)
    for picture in pictures:
        folder, _, file = picture.name.rpartition("/")
        folders[folder].append(file)
    children = defaultdict(set)
    for folder in filter(None, folders):
        parts = folder.split("/")
        for depth, part in enumerate(parts):
            children["/".join(parts[:depth])].add(part)
    files = [file for found in folders.values() for file in found]
    reuse_names = len({*files}) < len(files)
    sharded = {parent for parent, names in children.items() if shard_folders([*names], reuse_names)}
    if reuse_names:
        sharded = {parent for parent in sharded if not _are_uneven(parent, children[parent], folders)}
    if len(children[""]) == 1 and _scope(pictures[0]):  # An archive of a folder is that folder.
        sharded.add("")

    def classes(folder: str) -> Iterator[str]:
        while folder:
            folder, _, part = folder.rpartition("/")
            is_holder = part.lower() in _NO_CLASS or is_split(part)
            if folder not in sharded and not (is_holder and len(children[folder]) == 1):
                yield part

    labels = {folder: next(classes(folder), None) for folder in folders}
    return {
        f"{folder}/{file}": label for folder, found in folders.items() if (label := labels[folder]) for file in found
    }


def _stylegan_labels(indices: Sequence[Member]) -> dict[str, object]:
    labels: dict[str, object] = {}
    for member, data in zip(indices, read_members(indices), strict=True):
        prefix = member.name.removesuffix(STYLEGAN_INDEX)
        try:
            pairs = json.loads(as_bytes(data)).get("labels") or []
            # Its folders are shards even where it gives no labels.
            labels |= {member.name: None} | {prefix + name: label_text(value) for name, value in pairs}
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            if not prefix:  # Further down, it may be another tool's file.
                raise InputError(
                    f"{member.container.label}: dataset.json is not a list of [file, label] pairs under 'labels'"
                ) from error
    return labels


def metadata_rows(everything: Sequence[Member]) -> Rows:
    """The row of each picture. A file in a folder also speaks for the archives there, and the nearest file wins."""
    if not (metadata := [member for member in everything if is_metadata(member.name)]):
        return {}
    below: defaultdict[tuple[Container | None, str], list[Member]] = defaultdict(list)
    homes = {(_scope(member), _home(member)) for member in metadata}
    for member in everything:
        parts = member.name.split("/")[:-1]
        for folder in ("/".join(parts[:depth]) for depth in range(len(parts) + 1)):
            for home in homes.intersection({(None, folder), (_scope(member), folder)}):
                below[home].append(member)
    rows: Rows = {}
    files = zip(metadata, read_members(metadata), strict=True)
    for member, data in sorted(files, key=lambda file: _precedence(file[0])):
        container, described = member.container, below[_scope(member), _home(member)]
        if isinstance(container, Folder) and member.name.startswith("../"):
            found = rows_from_above(container.path, member.name)
        else:
            found = read_rows(data if isinstance(data, Path) else Packed(f"{container.label}::{member.name}", data))
        is_filling = is_label_table(member.name)
        by_name = _match_labels(member, found, described) if is_filling else _match(member, found, described)
        for other in (other for other in described if other.name in by_name):
            row, earlier = by_name[other.name], rows.get((other.container, other.name))
            if is_filling and earlier:
                row = earlier._replace(label=earlier.label or row.label)
            rows[other.container, other.name] = row
    return rows


def _precedence(metadata: Member) -> tuple[bool, int]:
    """A metadata file replaces the rows of those further off. A table of labels only fills gaps, the nearest first."""
    nearness = -1 if metadata.name.startswith("../") else len(_home(metadata))
    return (True, -nearness) if is_label_table(metadata.name) else (False, nearness)


def _match_labels(table: Member, rows: Sequence[Row], members: Sequence[Member]) -> dict[str, Row]:
    """Nothing where the table is of something else, such as the names of the classes."""
    try:
        by_name = _match(table, rows, members, warn=False)
    except InputError:
        return {}
    return by_name if 2 * len(by_name) > sum(is_picture_name(member.name) for member in members) else {}


def _scope(member: Member) -> Container | None:
    return None if isinstance(member.container, Folder) else member.container


def _home(metadata: Member) -> str:
    return "" if metadata.name.startswith("../") else posixpath.dirname(metadata.name)


def _from_folder(file: str, folder_name: str) -> str:
    """Scripts often write absolute paths, which hold from the folder's name on wherever it has been moved."""
    return file.rpartition(f"/{folder_name}/")[2] if file.startswith("/") or file[1:3] == ":/" else file


def _match(metadata: Member, rows: Sequence[Row], members: Sequence[Member], *, warn: bool = True) -> dict[str, Row]:
    if len(rows) == 1 and not rows[0].file:
        return dict.fromkeys((member.name for member in members), rows[0])
    container, home = metadata.container, _home(metadata)
    prefix = f"{home}/" if home else ""
    folder = container.path / home if isinstance(container, Folder) else None
    names = {member.name[len(prefix) :] for member in members if is_picture_name(member.name)}
    folder_name = folder.absolute().name if folder else posixpath.basename(home)
    index = FileIndex(folder_name, sorted(names))
    spellings = {folded(name) for name in names}
    by_name: dict[str, Row] = {}
    unmatched = []
    for row in rows:
        file = _from_folder(row.file, folder_name)
        if folded(file) not in spellings and folder and os.path.lexists(folder / file):
            continue  # It names a file that the glob, or another set, took away.
        if (name := index.find(file)) is None:
            unmatched.append(row.file)
        # A row that gives a picture's whole path wins over one that gives only its name.
        elif folded(name) == folded(file) or prefix + name not in by_name:
            by_name[prefix + name] = row
    if unmatched and warn:
        log.warning(
            f"{container.label}: in {metadata.name}, rows that name no file were passed over ({len(unmatched):,}), "
            f"such as '{unmatched[0]}'"
        )
    return by_name
