"""Zip and tar files as containers. Nothing is unpacked to disk, and a damaged one is never read in part."""

import bz2
import gzip
import io
import lzma
import math
import posixpath
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from reportgen.core.errors import InputError
from reportgen.inputs.file_lists import is_hidden, printable
from reportgen.inputs.foreign import head_of, refuse_foreign
from reportgen.inputs.members import Member
from reportgen.inputs.metadata_files import LABEL_SUFFIX, PROMPT_SUFFIX
from reportgen.inputs.pictures import is_picture_name as is_picture_name

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
MAX_MEMBERS = 5_000_000
MAX_MEMBER_BYTES = 512 << 20
MAX_EXPANSION = 200
"""An archive may unpack to this many times its size, once past MAX_MEMBER_BYTES in all."""
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
)
_PLAIN_PATH = re.compile(r"(\w[\w.-]*/)*\w[\w.-]*", re.ASCII)
_BLOCK = tarfile.BLOCKSIZE
_COUNT_AHEAD_EVERY = 20_000
_KEPT_TEXT_BYTES = 1 << 14


def check_expansion(packed: int, label: str, unpacked: int) -> None:
    if unpacked > max(MAX_MEMBER_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{label} unpacks to more than the limit of {MAX_EXPANSION} times its size; unpack it yourself"
        )


def _check_members(label: str, count: int, largest: int = 0) -> None:
    if count > MAX_MEMBERS:
        raise InputError(f"{label} has more than the limit of {MAX_MEMBERS:,} members")
    if largest > MAX_MEMBER_BYTES:
        raise InputError(f"{label} has a member over the limit of {MAX_MEMBER_BYTES >> 20} MiB")


def inside(name: str) -> str:
    """A member's name as a report may show it: never a path outside the archive."""
    if _PLAIN_PATH.fullmatch(name):
        return name
    return printable("/".join(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")))


@contextmanager
def _refusing_damage(label: str, kind: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if getattr(error, "filename", None):  # The file itself cannot be opened.
            raise
        raise InputError(f"{label} is cut short, damaged or not {kind} ({error}); copy or fetch it again") from error


def _declared_members(path: Path) -> int:
    """The count in a zip64 end record, so that too large an index is refused before zipfile loads it."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 66_000))
        _, found, record = file.read().rpartition(b"PK\x06\x06")
    return struct.unpack_from("<Q", record, 28)[0] if found and record[52:56] == b"PK\x06\x07" else 0


@contextmanager
def open_zip(path: Path, label: str, kind: str = "a zip file") -> Iterator[zipfile.ZipFile]:
    refuse_foreign(path, label)
    _check_members(label, _declared_members(path))
    with _refusing_damage(label, kind), zipfile.ZipFile(path) as archive:
        yield archive


@dataclass(eq=False)
class Zip:
    path: Path
    label: str
    is_seekable: bool = True

    def members(self) -> list[Member]:
        with open_zip(self.path, self.label) as archive:
            files = [found for found in archive.infolist() if not found.is_dir()]
        sizes = [found.file_size for found in files]
        _check_members(self.label, len(sizes), max(sizes, default=0))
        check_expansion(self.path.stat().st_size, self.label, sum(sizes))
        if any(found.flag_bits & 1 for found in files):
            raise InputError(f"{self.label} needs a password; unpack it, and give the folder")
        files.sort(key=lambda found: found.filename)
        return [Member(inside(found.filename), self, found) for found in files if not is_hidden(found.filename)]

    def read(self, places: Iterable[zipfile.ZipInfo]) -> Iterator[bytes]:
        with open_zip(self.path, self.label) as archive:
            yield from map(archive.read, places)


class Tar:
    def __init__(self, path: Path, label: str) -> None:
        refuse_foreign(path, label)
        self.path, self.label, self._size = path, label, path.stat().st_size
        head = head_of(path)
        self._decompress = next((opener for mark, opener in _DECOMPRESSORS.items() if head.startswith(mark)), None)
        self.is_seekable = self._decompress is None

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The file, and the tar in it. Unlike tarfile's streams, the decompressors read every compressed member."""
        with _refusing_damage(self.label, "a tar file"), self.path.open("rb") as file:
            yield file, io.BufferedReader(self._decompress(file), 1 << 18) if self._decompress else file

    def members(self) -> list[Member]:
        members: list[Member] = []
        places: dict[str, Any] = {}
        links: dict[str, str] = {}
        is_counted = False
        with self._opened() as (file, stream):
            for count, found in enumerate(self._headers(stream), 1):
                _check_members(self.label, count, found.size)
                check_expansion(self._size, self.label, found.offset_data + found.size)
                is_due = not is_counted and count % _COUNT_AHEAD_EVERY == 0
                if is_due and 2 * count * self._size > MAX_MEMBERS * file.tell():
                    self._count_ahead()
                    is_counted = True
                name = inside(found.name)
                if found.isfile() and not found.issparse():
                    # Labels and prompts are kept, since going back for them could mean decompressing again.
                    is_kept = name.endswith((LABEL_SUFFIX, PROMPT_SUFFIX)) and found.size <= _KEPT_TEXT_BYTES
                    places[name] = stream.read(found.size) if is_kept else (found.offset_data, found.size)
                elif found.islnk() and inside(found.linkname) in places:
                    places[name] = places[inside(found.linkname)]
                else:
                    if found.issym() and not is_hidden(name):
                        links[name] = posixpath.normpath(posixpath.join(posixpath.dirname(name), found.linkname))
                    continue
                if not is_hidden(name):
                    members.append(Member(name, self, places[name]))
        # A link counts only where it leads to another member, and never leads out of the archive.
        members += [Member(name, self, places[target]) for name, target in links.items() if target in places]
        return members

    def _headers(self, stream: IO[bytes]) -> Iterator[tarfile.TarInfo]:
        """tarfile takes a cut, a bad header and the end of the first of several joined tars all for the end."""
        while True:
            archive = tarfile.TarFile(fileobj=stream)
            for found in iter(archive.next, None):
                archive.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header.
                yield found
            # It has read one block past the last member.
            if stream.tell() != archive.offset + _BLOCK or stream.read(_BLOCK) != bytes(_BLOCK):
                raise EOFError("it breaks off before its end")
            while block := stream.peek()[: 1 << 18]:  # type: ignore[attr-defined]
                stream.read(padding := len(block) - len(block.lstrip(b"\0")))
                check_expansion(self._size, self.label, stream.tell())
                if padding < len(block):
                    break
            else:
                # A tar is padded to a whole record. A download that stopped leaves zeros up to its full size.
                record = max(tarfile.RECORDSIZE, stream.tell() & -stream.tell())
                if stream.tell() - archive.offset > record + 2 * _BLOCK:
                    raise EOFError("it ends in a long run of zeros")
                return

    def _count_ahead(self) -> None:
        """Refuse too many members in seconds, by reading only each header's size and type."""
        count = start = 0
        with self._opened() as (_, stream):
            while block := stream.read(1 << 22):
                while start + _BLOCK <= len(block):
                    size = block[start + 124 : start + 136].strip(b"\0 ")
                    count += bool(size) and block[start + 156] not in b"xgLK"
                    data_blocks = math.ceil(int(size, 8) / _BLOCK) if size.isdigit() else 0
                    start += (1 + data_blocks) * _BLOCK
                start -= len(block)
                _check_members(self.label, count)
                check_expansion(self._size, self.label, stream.tell())

    def read(self, places: Iterable[bytes | tuple[int, int]]) -> Iterator[bytes]:
        with self._opened() as (_, stream):
            for place in places:
                if isinstance(place, tuple):
                    stream.seek(place[0])
                    yield stream.read(place[1])
                else:
                    yield place


def list_archive(path: Path, label: str) -> list[Member]:
    return (Zip if path.suffix.lower() == ".zip" else Tar)(path, label).members()
