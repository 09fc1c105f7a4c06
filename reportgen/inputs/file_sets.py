"""What a file, a folder or a glob holds: loose pictures, or else shards of one kind."""

import functools
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reportgen.core.errors import InputError
from reportgen.core.params import value_order
from reportgen.inputs.annotations import metadata_rows
from reportgen.inputs.archives import ARCHIVE_SUFFIXES, list_archive
from reportgen.inputs.array_sets import array_contents, is_one_colour_picture, picture_array, picture_keys, twins
from reportgen.inputs.arrays import ARRAY_SUFFIXES, StoredArray, arrays_in
from reportgen.inputs.choosing import check_formats, chosen_by, spread, stray_pictures
from reportgen.inputs.doubts import DoubtError, check_shards, grouped
from reportgen.inputs.file_lists import printable
from reportgen.inputs.foreign import FOREIGN_SUFFIXES, foreign_kind, refuse_foreign
from reportgen.inputs.members import Folder, Member
from reportgen.inputs.metadata_files import is_metadata
from reportgen.inputs.picture_files import picture_contents, sizes_of
from reportgen.inputs.pictures import is_picture_name
from reportgen.inputs.row_tables import TABLE_SUFFIXES, RowTable, table_contents
from reportgen.inputs.samples import Contents, LeftOut
from reportgen.inputs.set_files import set_files
from reportgen.inputs.sources import Source
from reportgen.inputs.split_columns import check_one_split

_SHARD_SUFFIXES = (*ARCHIVE_SUFFIXES, *TABLE_SUFFIXES, *ARRAY_SUFFIXES)
_MOST_STRAYS = 20
"""Pictures beside a shard that cannot be opened. With more, they are the set."""
_CLEARLY_MORE = 4
_MOST_CHANNELS = 16
_SCRATCH = re.compile(r"(^|/)cache-[^/]*\.arrow$")


@dataclass(frozen=True)
class _Shard:
    name: str
    count: int
    """Of the pictures in it."""
    held: list[Member] | RowTable | dict[str, StoredArray]


def _is_shard_name(name: str) -> bool:
    return name.lower().endswith(_SHARD_SUFFIXES) and not is_metadata(name)


def _one_each(arrays: Sequence[StoredArray]) -> bool:
    """Several files, each with one colour picture."""
    return len(arrays) > 1 and all(is_one_colour_picture(array.shape) for array in arrays)


def _as_batch(array: StoredArray) -> StoredArray:
    return replace(array, shape=(1, *array.shape), blocks=lambda: iter([array.load()[None]]))


class FileSet:
    def __init__(self, source: Source, left_out: LeftOut) -> None:
        self._source, self._left_out = source, left_out
        self._root, self._pattern, self._key = source.place
        self._written = source.written or source.label
        self._whole = self._written.removesuffix(f"::{self._key}")
        self._start = self._whole.removesuffix(self._pattern).rstrip("/")
        # A glob takes what it matches, unless it ends in a bare star, which chooses no file.
        self._is_chosen = bool(posixpath.basename(self._pattern).strip("*"))

    def contents(self) -> Contents:
        try:
            return self._of_folder() if self._root.is_dir() else self._of_file()
        except DoubtError as doubt:
            raise InputError(doubt.message(self._written, lambda glob: posixpath.join(self._start, glob))) from None

    def _of_file(self) -> Contents:
        name, label = self._root.name, self._source.label
        if is_picture_name(name):
            members = Folder(self._root.parent, label).members([name])
            return self._of_pictures(members, "a file", is_chosen=True)
        if not name.lower().endswith(_SHARD_SUFFIXES):
            refuse_foreign(self._root, label)
            raise InputError(
                f"{label} is not an image set: give a folder, a picture, "
                "or a .npz, .npy, .zip, .tar, .parquet or .arrow file"
            )
        return self._of_shards([self._open(self._root, name, label)], [])

    def _of_folder(self) -> Contents:
        files = set_files(self._source.place, self._source.without)
        self._left_out.add("other sets", self._source.without)
        self._left_out.add("reports", files.reports)
        members = Folder(self._root, self._source.label).members([*files.own, *files.companions])
        pictures = [name for name in files.own if is_picture_name(name)]
        shards = self._shards(files.own, pictures)
        if not shards:
            has_readme = any(name.lower() == "readme.md" for name in files.own)
            if not pictures:
                self._name_the_cause(files.own)
            elif has_readme and len(pictures) <= _MOST_STRAYS:
                self._refuse_illustrations(files.own, pictures)
            return self._of_pictures(members, "a glob" if self._pattern else "a folder", self._is_chosen)
        self._left_out.add("pictures beside the shards", [printable(name) for name in pictures])
        taken = {*pictures, *(shard.name for shard in shards)}
        return self._of_shards(shards, [member for member in members if member.name not in taken])

    def _open(self, path: Path, name: str, label: str) -> _Shard:
        if name.lower().endswith(ARCHIVE_SUFFIXES):
            members = list_archive(path, label)
            return _Shard(name, sum(is_picture_name(member.name) for member in members), members)
        if name.lower().endswith(TABLE_SUFFIXES):
            table = RowTable(path, label)
            return _Shard(name, table.count if table.holds_pictures() else 0, table)
        arrays = arrays_in(path, label)
        shapes = [arrays[key].shape for key in picture_keys(arrays) if not self._key or self._key in arrays]
        return _Shard(
            name, max((1 if is_one_colour_picture(shape) else shape[0] for shape in shapes), default=0), arrays
        )

    def _label_of(self, name: str) -> str:
        return printable(posixpath.join(self._source.label.removesuffix(self._source.place.choice.lstrip("/")), name))

    def _shards(self, names: Sequence[str], pictures: Sequence[str]) -> list[_Shard]:
        """The shards that are the set; none where the loose pictures are."""
        # `datasets` keeps its scratch copies beside a saved dataset.
        names = [name for name in filter(_is_shard_name, names) if not _SCRATCH.search(name)]
        arrays = [name for name in names if name.lower().endswith(ARRAY_SUFFIXES)]
        are_paired = len(pictures) <= 2 * len(arrays) <= 4 * len(pictures)
        if are_paired and all(map(self._holds_one_sample, spread(arrays, _MOST_STRAYS))):
            names = [name for name in names if not name.lower().endswith(ARRAY_SUFFIXES)]
        shards = []
        for name in sorted(names, key=value_order):  # Pairs and prompts may join by position.
            try:
                shards.append(self._open(self._root / name, name, self._label_of(name)))
            except InputError:
                if len(pictures) <= _MOST_STRAYS:
                    raise
        shards = [shard for shard in shards if shard.count]
        packed = sum(shard.count for shard in shards)
        if len(pictures) >= _CLEARLY_MORE * packed or self._are_unpacked(shards, pictures):
            return []
        # The more pictures there are, the more the shards must outnumber them.
        factor = 1 if len(pictures) < _CLEARLY_MORE else _CLEARLY_MORE if len(pictures) <= _MOST_STRAYS else 50
        if packed <= factor * len(pictures):
            groups = {"pictures": pictures, "shards": [shard.name for shard in shards]}
            raise DoubtError(f"{len(pictures):,} loose pictures and {packed:,} packed ones", groups)
        kinds = {shard.name: type(shard.held).__name__ for shard in shards}
        if len({*kinds.values()}) > 1:
            raise DoubtError("shards of several kinds", grouped(kinds, kinds.__getitem__))
        if not self._is_chosen:
            check_shards([*kinds])
        return shards

    def _holds_one_sample(self, name: str) -> bool:
        """As a picture's latent or features do, unlike a shard."""
        try:
            shapes = [array.shape for array in arrays_in(self._root / name, name).values()]
        except InputError:
            return False
        return not any(len(shape) > 2 and shape[0] > (1 if len(shape) > 3 else _MOST_CHANNELS) for shape in shapes)

    @staticmethod
    def _are_unpacked(shards: Sequence[_Shard], pictures: Sequence[str]) -> bool:
        """Whether the shards are only archives of the loose pictures."""
        loose = {posixpath.basename(name) for name in pictures}
        return sum(shard.count for shard in shards) <= len(pictures) and all(
            isinstance(shard.held, list)
            and all(posixpath.basename(m.name) in loose for m in shard.held if is_picture_name(m.name))
            for shard in shards
        )

    def _refuse_illustrations(self, names: Sequence[str], pictures: Sequence[str]) -> None:
        """A repository whose data cannot be read must not be scored on its README's pictures."""
        suffixes = (*FOREIGN_SUFFIXES, *TABLE_SUFFIXES, ".tfrecord", ".tfrecords", ".mdb")
        if data := next((name for name in names if name.lower().endswith(suffixes) and not is_metadata(name)), None):
            kind = foreign_kind(self._root / data) or "a file without pictures that can be read"
            raise DoubtError(f"only a few pictures beside {data}, which is {kind}. They are", {"pictures": pictures})

    def _name_the_cause(self, names: Sequence[str]) -> None:
        """Say what a set without pictures holds instead."""
        for name in names:
            if name.lower().endswith(FOREIGN_SUFFIXES):
                refuse_foreign(self._root / name, self._label_of(name))
        if shard := next(filter(_is_shard_name, names), None):
            if shard.lower().endswith(ARRAY_SUFFIXES):
                glob = posixpath.join(self._whole, posixpath.dirname(shard), f"*{shard[-4:]}")
                advice = "" if self._pattern else f"; for features or statistics, give one file, or all with '{glob}'"
                raise InputError(f"{self._source.label} holds no pictures, only arrays such as {shard}{advice}")
            self._of_shards([self._open(self._root / shard, shard, self._label_of(shard))], [])

    def _of_shards(self, shards: Sequence[_Shard], beside: Sequence[Member]) -> Contents:
        suffix = next(end for end in _SHARD_SUFFIXES if shards[0].name.lower().endswith(end))
        origin = f"{len(shards):,} {suffix} files" if len(shards) > 1 else f"a {suffix} file"
        if archives := [shard.held for shard in shards if isinstance(shard.held, list)]:
            return self._of_archives(archives, beside, origin)
        labels = self._label_files(shards, {member.name for member in beside})
        used = {name for name, _ in labels.values()}
        self._left_out.add("other files", [printable(member.name) for member in beside if member.name not in used])
        if tables := [shard.held for shard in shards if isinstance(shard.held, RowTable)]:
            return table_contents(tables, self._key, origin, self._whole)
        chosen = []
        for shard in shards:
            label = self._label_of(shard.name) if self._root.is_dir() else self._source.label
            path = self._root / shard.name if self._root.is_dir() else self._root
            arrays = shard.held if isinstance(shard.held, dict) and not self._key else arrays_in(path, label, self._key)
            found = picture_array(arrays, self._key, label, self._whole, self._left_out)
            chosen.append(found._replace(labels=labels[shard.name][1]) if shard.name in labels else found)
        if _one_each([found.pictures for found in chosen]):
            chosen = [found._replace(pictures=_as_batch(found.pictures), labels=None) for found in chosen]
        return array_contents(chosen, origin, self._source.reading.raw)

    def _label_files(self, shards: Sequence[_Shard], beside: Collection[str]) -> dict[str, tuple[str, StoredArray]]:
        """By shard, the name and the array of a file such as `labels.npy` beside `images.npy`."""
        found = {}
        for shard in (shard for shard in shards if shard.name.endswith(".npy")):
            folder, file = posixpath.split(shard.name)
            for name in filter(beside.__contains__, (posixpath.join(folder, twin) for twin in twins(file))):
                array = arrays_in(self._root / name, self._label_of(name))[""]
                if array.shape in ((shard.count,), (shard.count, 1)) and not array.dtype.hasobject:
                    found[shard.name] = name, array
        return found

    def _of_archives(self, archives: Sequence[list[Member]], beside: Sequence[Member], origin: str) -> Contents:
        members = [member for archive in archives for member in archive]
        nested = next((m for m in members if _is_shard_name(m.name) and not m.name.endswith(".npy")), None)
        if nested and not self._key and sum(is_picture_name(member.name) for member in members) <= _MOST_STRAYS:
            raise InputError(
                f"{nested.container.label} holds shards such as {nested.name}; unpack it, and give the folder"
            )
        try:
            return self._of_pictures([*beside, *members], origin, is_chosen=False)
        except DoubtError as doubt:
            raise InputError(doubt.message(self._written, lambda glob: f"{self._whole}::{glob}")) from None

    def _of_pictures(self, members: Sequence[Member], origin: str, is_chosen: bool) -> Contents:
        pictures = [member for member in members if is_picture_name(member.name)]
        if not pictures:
            found = f", only other files such as {printable(members[0].name)}" if members else ""
            raise InputError(f"{self._source.label} holds no pictures{found}")
        names = [member.name for member in pictures]
        rows = metadata_rows(members)
        splits = {m: row.split for m in pictures if (row := rows.get((m.container, m.name)))}
        if self._key and self._key in splits.values():
            pictures = [member for member in pictures if splits.get(member) == self._key]
            names = [member.name for member in pictures]
        elif self._key:
            if not (taken := {*chosen_by(self._key, names)}):
                raise InputError(f"{self._written} matches no picture; they have names such as {names[0]}")
            pictures = [member for member in pictures if member.name in taken]
            names = [member.name for member in pictures]
        if not (is_chosen or "." in self._key):
            others = [member.name for member in members if not is_picture_name(member.name)]
            check_formats(names, chosen_by(self._key, others) if self._key else others)
            strays = {*stray_pictures(names, others, functools.partial(sizes_of, pictures))}
            self._left_out.add("grids and other pictures that are no samples", sorted(map(printable, strays)))
            pictures = [member for member in pictures if member.name not in strays]
        if not (is_chosen or self._key):
            is_packed = not isinstance(pictures[0].container, Folder)
            everything = f"{self._whole}::**/*.*" if is_packed else posixpath.join(self._start, "**/*.*")
            check_one_split(splits.values(), self._whole, everything)
        return picture_contents(pictures, members, rows, origin, self._source.label, self._left_out)
