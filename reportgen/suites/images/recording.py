"""Samples that were encoded as they were made. Their features are kept, and of their pictures only some thumbnails."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import IO, Self

import numpy as np

from reportgen.core.hashing import digest_of
from reportgen.core.results import EXPLORER_CAP
from reportgen.inputs.listings import Entry, Selection, content_order, decode_all
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.inputs.sources import Source
from reportgen.inputs.thumbnails import shrunk
from reportgen.networks.encoders import Encoder
from reportgen.networks.extraction import Embedding, check_finite
from reportgen.networks.runners import run_encoder
from reportgen.networks.user_encoders import RawEncoder

KEPT_SIDE = 192
_THUMBNAIL_BYTES = 48 * 3 * KEPT_SIDE**2
"""A long run keeps many recordings in memory. This holds 48 large pictures, or over 1,000 of 32 px."""


@dataclass
class Recording:
    seed: int
    entries: list[Entry] = field(default_factory=list)
    outputs: dict[tuple[str, str], list[np.ndarray]] = field(default_factory=dict)
    """By encoder and output: blocks with a row for each readable entry."""
    on_disk: dict[tuple[str, str], tuple[IO[bytes], int]] = field(default_factory=dict)
    """The file and the offset of each output that was moved there."""
    thumbnails: dict[str, np.ndarray] = field(default_factory=dict)
    """By key, of the pictures that come first in the seeded order."""

    def add(self, samples: Iterable[Sample], encoders: Sequence[Encoder], device: str) -> None:
        """A batch is taken whole or, where an encoder fails, not at all."""
        numbered = list(enumerate(samples, len(self.entries)))
        decoded = list(decode_all(numbered))
        pictures = {entry.position: pixels for entry, pixels in decoded if pixels is not None}
        part = Recording(self.seed, [entry for entry, _ in decoded])
        for encoder in encoders if pictures else ():
            inputs = pictures
            if isinstance(encoder, RawEncoder):
                inputs = {entry.position: raw for entry, raw in decode_all(numbered, raw=True) if raw is not None}
            rows = [vectors for _, vectors in run_encoder(encoder, device, inputs.items())]
            blocks = [np.stack(column) for column in zip(*rows, strict=True)]
            check_finite(blocks, encoder, "this batch")
            part.outputs = part.outputs | {
                (encoder.name, name): [block] for name, block in zip(encoder.outputs, blocks, strict=True)
            }
        by_key = {entry.key: pixels for entry, pixels in decoded if pixels is not None}
        wanted = self._first_keys(self.thumbnails | by_key)
        # A copy, since the caller may use the batch's memory again.
        part.thumbnails = {key: shrunk(by_key[key], KEPT_SIDE).copy() for key in wanted if key in by_key}
        self.extend(part)

    def _first_keys(self, pictures: Mapping[str, np.ndarray]) -> list[str]:
        entries = content_order([Entry(0, "", None, None, key=key) for key in pictures], self.seed)[:EXPLORER_CAP]
        held = accumulate(3 * min(max(pictures[entry.key].shape[:2]), KEPT_SIDE) ** 2 for entry in entries)
        return [entry.key for entry, size in zip(entries, held, strict=True) if size <= _THUMBNAIL_BYTES]

    def extend(self, other: Self) -> None:
        self.entries += [
            entry._replace(position=at, name=f"#{at}") for at, entry in enumerate(other.entries, len(self.entries))
        ]
        for key, blocks in other.outputs.items():
            self.outputs.setdefault(key, []).extend(blocks)
        both = self.thumbnails | other.thumbnails
        self.thumbnails = {key: both[key] for key in self._first_keys(both)}

    def move_to(self, file: IO[bytes]) -> None:
        """A long run keeps many recordings. They share one file, since a process may open only so many."""
        for key, blocks in self.outputs.items():
            self.on_disk[key] = file, file.seek(0, os.SEEK_END)
            np.save(file, np.concatenate(blocks))
        self.outputs = {}

    def _matrix(self, key: tuple[str, str]) -> np.ndarray:
        if key in self.outputs:
            return np.concatenate(self.outputs[key])
        file, offset = self.on_disk[key]
        file.seek(offset)
        return np.load(file)

    def embedding(self, encoder: Encoder, seed: int, limit: int | None) -> Embedding:
        whole, readable, unreadable = Selection.of(self.entries, seed, limit)
        row_of = np.cumsum([not entry.problem for entry in self.entries]) - 1
        rows = row_of[[entry.position for entry in readable]]
        outputs = {name: self._matrix((encoder.name, name))[rows] for name in encoder.outputs if readable}
        return Embedding(whole, readable, unreadable, outputs)


class RecordedSource(Source):
    """A recording in the place of a set. `images` says how its pictures were read, and holds none."""

    def __init__(self, recording: Recording, images: ImageSet) -> None:
        super().__init__(images.label)
        self.recording, self.images = recording, images
        self._digest = digest_of([(entry.key, entry.label, entry.prompt) for entry in recording.entries])
