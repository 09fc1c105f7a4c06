"""Reading a set of images through a checker, keeping a few numbers from each and none of its pixels."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from reportgen.core.parallel import batched, parallel_map
from reportgen.core.progress import progress
from reportgen.inputs.listings import samples_at
from reportgen.inputs.pictures import UnreadableError
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.suites.scm.checker import Checker, Columns, Fault
from reportgen.suites.scm.kinds import SIDE

_BATCH = 32
MOST_PLACES = 12
MOST_FAULTS = 50_000
"""Once a set has this many faults, those of its later images are counted but not described."""


@dataclass(frozen=True)
class Readings:
    names: list[str]
    problems: dict[int, str]
    """Why an image could not be judged, by its position."""
    positions: np.ndarray
    """Of the images that were judged. `columns` and `signatures` have a row for each."""
    columns: Columns
    signatures: np.ndarray
    faults: list[tuple[int, Fault]]
    """With the position of their image. Only a few places are kept."""

    def of_every_image(self, values: list[Any]) -> list[Any]:
        """Values of the judged images, with None for each of the others."""
        column = np.full(len(self.names), None)
        column[self.positions] = values
        return column.tolist()

    @property
    def keys(self) -> Iterator[bytes]:
        """Equal for equal images."""
        values = np.column_stack(list(self.columns.values()))
        return (signature.tobytes() + row.tobytes() for signature, row in zip(self.signatures, values, strict=True))


def grey(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 2 else np.asarray(Image.fromarray(pixels).convert("L"))


def pixels_of(sample: Sample) -> np.ndarray:
    pixels = sample.read().pixels
    if pixels.shape[:2] != (SIDE, SIDE):
        raise UnreadableError(f"its size is {pixels.shape[1]}×{pixels.shape[0]}, not {SIDE}×{SIDE}; it was not resized")
    return grey(pixels)


def images_at(images: ImageSet, positions: Collection[int]) -> Iterator[tuple[int, np.ndarray]]:
    """The images at the given positions, in order, without those that cannot be judged."""
    for position, sample in samples_at(images, positions):
        try:
            yield position, pixels_of(sample)
        except UnreadableError:
            continue


class _Judged(NamedTuple):
    """A reading without the pixels that its explanation holds on to."""

    values: tuple[float | np.number, ...]
    signature: bytes
    faults: list[Fault]


def _light(fault: Fault) -> Fault:
    return fault if len(fault.places) <= MOST_PLACES else fault._replace(places=())


def read_set(images: ImageSet, checker: Checker, limits: Mapping[str, float] | None = None) -> Readings:
    """With limits, the faults are described too."""
    faults: list[tuple[int, Fault]] = []

    def read(sample: Sample) -> _Judged | str:
        try:
            reading = checker.read(pixels_of(sample))
        except UnreadableError as error:
            return str(error)
        found = reading.faults(limits) if limits and len(faults) < MOST_FAULTS else []
        return _Judged(reading.values, reading.signature.tobytes(), found)

    keys = (*checker.limits, *checker.facts)
    names: list[str] = []
    problems, values, signatures = {}, [], bytearray()
    batches = parallel_map(lambda batch: [(sample.name, read(sample)) for sample in batch], batched(images, _BATCH))
    with progress(f"{images.label}: checking", images.count) as advance, threadpool_limits(1, "blas"):
        for batch in batches:
            for name, found in batch:
                if isinstance(found, str):
                    problems[len(names)] = found
                else:
                    signatures += found.signature
                    if len(faults) < MOST_FAULTS:
                        faults += [(len(names), _light(fault)) for fault in found.faults]
                names.append(name)
            rows = [found.values for _, found in batch if not isinstance(found, str)]
            values.append(np.array(rows, float).reshape(-1, len(keys)))
            advance(len(batch))
    positions = np.delete(np.arange(len(names)), list(problems))
    width = len(signatures) // max(len(positions), 1)
    return Readings(
        names,
        problems,
        positions,
        dict(zip(keys, np.concatenate(values).T, strict=True)),
        np.frombuffer(signatures, np.uint8).reshape(len(positions), width),
        faults,
    )
