"""An image set: a stream of named samples, whatever holds them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from reportgen.inputs.pictures import Picture, UnreadableError, read_picture


@dataclass(frozen=True, slots=True)
class Sample:
    """A picture not yet decoded. It can be handed to another thread or process."""

    name: str
    data: Path | bytes | np.ndarray | UnreadableError
    label: str | None = None
    prompt: str | None = None

    def read(self, at_least: int | None = None) -> Picture:
        """Decode it, or raise UnreadableError."""
        if isinstance(self.data, UnreadableError):
            raise self.data
        return read_picture(self.data, at_least)


@dataclass(frozen=True)
class ImageSet:
    """Can be iterated many times, always in the same order, and holds few pictures in memory at once."""

    label: str
    stream: Callable[[], Iterator[Sample]]
    count: int | None
    """None where only reading the whole container would tell."""
    notes: list[str] = field(default_factory=list)
    """Choices made in reading it, for the protocol page."""

    def __iter__(self) -> Iterator[Sample]:
        return self.stream()
