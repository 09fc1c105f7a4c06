"""Zip, tar and parquet files as image sets. Nothing is unpacked to disk."""

import json
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path, PurePosixPath

from reportgen.core.errors import InputError, import_optional
from reportgen.inputs.annotations import LABEL_COLUMNS, PROMPT_COLUMNS, folder_label, stylegan_labels
from reportgen.inputs.pictures import SUFFIXES, UnreadableError
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.inputs.sources import is_hidden, printable

MAX_MEMBERS = 5_000_000
MAX_MEMBER_BYTES = 512 << 20
MAX_EXPANSION = 200
"""An archive may unpack to this many times its size, once past MAX_MEMBER_BYTES in all."""


def is_picture_name(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES and not is_hidden(name)


def _check_limits(path: Path, label: str, members: int, largest: int, total: int) -> None:
    if members > MAX_MEMBERS:
        raise InputError(f"{label} has more than the limit of {MAX_MEMBERS:,} members")
    if largest > MAX_MEMBER_BYTES:
        raise InputError(f"{label} has a member over the limit of {MAX_MEMBER_BYTES >> 20} MiB")
    if total > MAX_MEMBER_BYTES and total > MAX_EXPANSION * path.stat().st_size:
        raise InputError(f"{label} unpacks to more than the limit of {MAX_EXPANSION} times its size")


def _inside(name: str) -> str:
    """A member's name as a report may show it: never a path outside the archive."""
    return printable("/".join(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")))


def _declared_members(path: Path) -> int:
    """The count in a zip64 end record, so that too large an index is refused before zipfile loads it."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 66_000))
        _, found, record = file.read().rpartition(b"PK\x06\x06")
    return struct.unpack_from("<Q", record, 28)[0] if found and record[52:56] == b"PK\x06\x07" else 0


def zip_set(path: Path, label: str) -> ImageSet:
    """Pictures in a zip file, with labels from StyleGAN's `dataset.json` or else from their folders."""
    _check_limits(path, label, _declared_members(path), 0, 0)
    try:
        with zipfile.ZipFile(path) as archive:
            everything = archive.infolist()
            sizes = [member.file_size for member in everything]
            _check_limits(path, label, len(sizes), max(sizes, default=0), sum(sizes))
            members = sorted((m for m in everything if is_picture_name(m.filename)), key=lambda m: m.filename)
            has_index = "dataset.json" in archive.namelist()
            labels = stylegan_labels(archive.read("dataset.json"), label) if has_index else None
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{label} is damaged or not a zip file: {error}") from error

    def stream() -> Iterator[Sample]:
        with zipfile.ZipFile(path) as archive:
            for member in members:
                data: bytes | UnreadableError
                try:
                    data = archive.read(member)
                except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
                    data = UnreadableError(str(error))
                name = _inside(member.filename)
                yield Sample(name, data, folder_label(name) if labels is None else labels.get(member.filename))

    return ImageSet(label, stream, len(members))


def _tar_members(path: Path, label: str) -> Iterator[tuple[str, bytes]]:
    total = 0
    try:
        with tarfile.open(path, "r|*") as archive:
            for count, member in enumerate(iter(archive.next, None), 1):
                archive.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header.
                total += member.size
                _check_limits(path, label, count, member.size, total)
                wanted = is_picture_name(member.name) or member.name.endswith((".cls", ".txt", ".json"))
                if member.isfile() and wanted and not is_hidden(member.name) and (file := archive.extractfile(member)):
                    yield _inside(member.name), file.read()
    except (tarfile.TarError, zlib.error, EOFError) as error:
        raise InputError(f"{label}: {path.name} is damaged or not a tar file: {error}") from error


def tar_set(shards: Sequence[Path], label: str) -> ImageSet:
    """Pictures in tar files. As in WebDataset, `KEY.cls` gives a label and `KEY.txt` a prompt."""

    def stream() -> Iterator[Sample]:
        for shard in shards:
            prefix = f"{shard.name}/" if len(shards) > 1 else ""
            for _, group in groupby(_tar_members(shard, label), key=lambda member: member[0].rpartition(".")[0]):
                files = {PurePosixPath(name).suffix: (name, data) for name, data in group}
                text = {s: files[s][1].decode(errors="replace").strip() for s in (".cls", ".txt") if s in files}
                for name, data in files.values():
                    if is_picture_name(name):
                        yield Sample(prefix + name, data, text.get(".cls") or folder_label(name), text.get(".txt"))

    return ImageSet(label, stream, None)


def parquet_set(shards: Sequence[Path], label: str) -> ImageSet:
    """Pictures in the `bytes`/`path` struct column that Hugging Face datasets use."""
    arrow = import_optional("pyarrow", f"reading {label}")
    parquet = import_optional("pyarrow.parquet", f"reading {label}")
    try:
        count = sum(parquet.read_metadata(shard).num_rows for shard in shards)
        schema = parquet.read_schema(shards[0])
    except arrow.ArrowException as error:
        raise InputError(f"{label} is damaged or not parquet: {error}") from error
    holders = [f.name for f in schema if arrow.types.is_struct(f.type) and f.type.get_field_index("bytes") >= 0]
    if len(holders) != 1:
        raise InputError(
            f"{label} needs exactly one image column (a struct with 'bytes'); it has {json.dumps(holders)}"
        )
    class_column, prompt_column = (
        next((name for name in schema.names if name.lower() in known), None)
        for known in (LABEL_COLUMNS, PROMPT_COLUMNS)
    )
    columns = [name for name in (holders[0], class_column, prompt_column) if name]

    def rows() -> Iterator[dict]:
        for shard in shards:
            try:
                with parquet.ParquetFile(shard, buffer_size=1 << 20, pre_buffer=False) as file:
                    for batch in file.iter_batches(batch_size=32, columns=columns):
                        yield from batch.to_pylist()
            except (arrow.ArrowException, OSError) as error:
                raise InputError(f"{label}: {shard.name} is damaged: {error}") from error

    def stream() -> Iterator[Sample]:
        for index, row in enumerate(rows()):
            image = row[holders[0]] or {}
            name = PurePosixPath(_inside(image.get("path") or f"#{index}")).name
            data = image.get("bytes") or UnreadableError("the row holds no picture bytes")
            known_class = row.get(class_column)
            yield Sample(name, data, None if known_class is None else str(known_class), row.get(prompt_column))

    return ImageSet(label, stream, count)
