"""A container only lists named members, and reads those that it is asked for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from reportgen.inputs.set_files import path_of


class Container(Protocol):
    path: Path
    label: str
    is_seekable: bool
    """Whether a member can be reached without reading all before it."""

    def read(self, places: Iterable[Any]) -> Iterator[Path | bytes]: ...


class Member(NamedTuple):
    name: str
    """Its path inside the container."""
    container: Container
    place: Any
    """What the container needs to find it."""


@dataclass(eq=False)
class Folder:
    path: Path
    label: str
    is_seekable: bool = True

    def members(self, names: Iterable[str]) -> list[Member]:
        return [Member(name, self, name) for name in names]

    def read(self, places: Iterable[str]) -> Iterator[Path]:
        return (path_of(self.path, name) for name in places)


def read_members(members: Iterable[Member]) -> Iterator[Path | bytes]:
    """Each member's path or bytes. This is fastest in the order in which they were listed."""
    for container, group in groupby(members, key=lambda member: member.container):
        yield from container.read(member.place for member in group)


def as_bytes(data: Path | bytes) -> bytes:
    return data if isinstance(data, bytes) else data.read_bytes()
