"""What decoding a set finds out about each sample, and the order that depends on content alone."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, Self

import numpy as np

from reportgen.core.cache import code_digest, load_arrays, save_arrays
from reportgen.core.hashing import array_digest
from reportgen.core.parallel import batched, parallel_map
from reportgen.core.progress import progress
from reportgen.inputs.outlines import outline_of, stacked
from reportgen.inputs.pictures import UnreadableError
from reportgen.inputs.samples import ImageSet, Sample

_CHUNK = 1 << 20


class Entry(NamedTuple):
    position: int
    name: str
    label: str | None
    prompt: str | None
    problem: str | None = None
    key: str = ""
    """The hash of the decoded pixels: equal pictures share it, whatever their file or container."""
    height: int = 0
    width: int = 0
    format: str = ""
    adjustments: tuple[str, ...] = ()
    outline: bytes = b""
    """Stays last, since it is saved apart from the rest."""


def pixel_key(rgb: np.ndarray) -> str:
    return array_digest(rgb)[:32]


def _decode(position: int, sample: Sample, raw: bool) -> tuple[Entry, np.ndarray | None]:
    entry = Entry(position, sample.name, sample.label, sample.prompt)
    try:
        picture = sample.read()
    except UnreadableError as error:
        return entry._replace(problem=str(error)), None
    pixels = picture.rgb
    height, width = pixels.shape[:2]
    found = {"height": height, "width": width, "format": picture.format, "adjustments": picture.adjustments}
    values = pixels if picture.raw is None else picture.raw
    return entry._replace(key=pixel_key(values), outline=outline_of(picture.pixels), **found), values if raw else pixels


def decode_all(samples: Iterable[tuple[int, Sample]], raw: bool = False) -> Iterator[tuple[Entry, np.ndarray | None]]:
    """Each numbered sample's entry and RGB pixels or raw values (None if unreadable), decoded in parallel."""
    latest = _CHUNK

    # Small pictures go to a thread in groups, since handing over each would cost as much as decoding it.
    def effort(item: tuple[int, Sample]) -> int:
        return 4096 + (item[1].data.nbytes if isinstance(item[1].data, np.ndarray) else latest)

    def decode_group(group: list[tuple[int, Sample]]) -> Iterator[tuple[Entry, np.ndarray | None]]:
        nonlocal latest
        waiting, decoded, held = (_decode(*item, raw) for item in group), [], 0
        for entry, pixels in waiting:
            decoded.append((entry, pixels))
            held += 0 if pixels is None else pixels.nbytes
            if held > _CHUNK:  # The files were larger than those before them, and the rest must wait.
                break
        latest = held // len(decoded) or _CHUNK
        return chain(decoded, waiting)

    for group in parallel_map(decode_group, batched(samples, _CHUNK, effort)):
        yield from group


def samples_at(images: ImageSet, positions: Collection[int]) -> Iterator[tuple[int, Sample]]:
    wanted = set(positions)
    numbered = islice(enumerate(images), max(wanted, default=-1) + 1)
    return (item for item in numbered if item[0] in wanted)


def content_order(entries: list[Entry], seed: int) -> list[Entry]:
    """A seeded shuffle that file names, file order and containers cannot change. Any prefix is a random subset."""
    repeats: Counter[str] = Counter()

    def rank(entry: Entry) -> bytes:
        repeats[entry.key] += 1
        return hashlib.sha256(f"{seed} {entry.key} {repeats[entry.key]}".encode()).digest()

    return sorted(entries, key=rank)


class Selection(NamedTuple):
    whole: list[Entry]
    readable: list[Entry]
    """Those of the chosen samples, in content order."""
    unreadable: list[Entry]

    @classmethod
    def of(cls, whole: list[Entry], seed: int, limit: int | None) -> Self:
        chosen = content_order(whole, seed)[:limit]
        return cls(whole, [e for e in chosen if not e.problem], sorted(e for e in chosen if e.problem))


def load_listing(digest: str) -> list[Entry] | None:
    if not (saved := load_arrays([code_digest(), "listing", digest])):
        return None
    entries = [Entry(*row) for row in json.loads(saved["json"].tobytes())]
    outlines = iter(saved["outlines"])
    return [entry if entry.problem else entry._replace(outline=next(outlines).tobytes()) for entry in entries]


def save_listing(digest: str, entries: list[Entry]) -> None:
    text = json.dumps([entry[:-1] for entry in entries]).encode()
    arrays = {"json": np.frombuffer(text, np.uint8), "outlines": stacked([entry.outline for entry in entries])}
    save_arrays([code_digest(), "listing", digest], arrays)


def listing_of(images: ImageSet, digest: str) -> list[Entry]:
    """Every sample's entry, from an earlier pass over the set where there was one."""
    digest = images.key(digest)
    if (entries := load_listing(digest)) is None:
        entries = []
        with progress(f"{images.label}: reading", images.count) as advance:
            for entry, _ in decode_all(enumerate(images)):
                entries.append(entry)
                advance(1)
        save_listing(digest, entries)
    return entries
