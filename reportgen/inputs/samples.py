"""An image set: a stream of named samples, whatever holds them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from reportgen.core.hashing import digest_of
from reportgen.inputs.pictures import Picture, UnreadableError, read_picture
from reportgen.inputs.reading import ALONE, PLAIN, Reading

EIGHT_BITS = "8-bit"
Data = Path | bytes | np.ndarray | Picture | UnreadableError
Item = tuple[str, Data, object, object]
"""A sample's name and data, and its label and prompt as they were written."""


@dataclass(frozen=True, slots=True)
class Sample:
    """A picture not yet decoded. It can be handed to another thread or process."""

    name: str
    data: Data
    label: str | None = None
    prompt: str | None = None
    reading: Reading = ALONE

    def read(self, at_least: int | None = None) -> Picture:
        """Decode it, or raise UnreadableError."""
        if isinstance(self.data, UnreadableError):
            raise self.data
        return read_picture(self.data, at_least, self.reading)


class LeftOut:
    """What lies in a set and is no part of it, by the reason."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def add(self, reason: str, names: Sequence[str]) -> None:
        if names:
            self._counts[reason] += len(names)
            self._examples[reason] = [*self._examples.get(reason, ()), *names[:2]][:2]

    def __str__(self) -> str:
        parts = []
        for reason, names in self._examples.items():
            more = self._counts[reason] - len(names)
            parts.append(f"{reason} ({', '.join(names)}{f' and {more:,} more' if more else ''})")
        return ", ".join(parts)


@dataclass(frozen=True)
class Contents:
    """The samples that were chosen in a container, before their range and their classes are settled."""

    origin: str
    """Such as "a folder" or "3 parquet files"."""
    count: int
    items: Callable[[Reading], Iterable[Item]]
    deep_values: Callable[[], Iterable[np.ndarray]]
    """Every value that is not 8-bit."""
    depths: Sequence[str]
    class_names: Sequence[str] = ()


@dataclass(frozen=True)
class ImageSet:
    """Can be iterated many times, always in the same order, and holds few pictures in memory at once."""

    label: str
    stream: Callable[[], Iterator[Sample]]
    count: int
    origin: str = ""
    depths: Sequence[str] = ()
    reading: Reading = PLAIN
    left_out: LeftOut = field(default_factory=LeftOut)
    prompts_from: str = ""
    """Where they were given apart from the pictures."""

    def __iter__(self) -> Iterator[Sample]:
        return self.stream()

    def key(self, digest: str) -> str:
        """For caches: the digest of the set's content, and every choice in how it is read. It takes its own result."""
        content = digest.partition("-")[0]
        return content if self.reading == PLAIN else f"{content}-{digest_of(vars(self.reading))}"

    def read_as(self, reading: Reading) -> Self:
        """The same samples at another size, or with names for their classes."""

        def stream() -> Iterator[Sample]:
            names = {} if self.reading.class_names else reading.class_names
            for sample in self:
                yield Sample(
                    sample.name, sample.data, names.get(sample.label or "", sample.label), sample.prompt, reading
                )

        return replace(self, stream=stream, reading=reading)
