"""Everything that is found out about each file of a gallery."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image
from scipy.special import softmax

from reportgen.core.hashing import digest_of, file_digest
from reportgen.core.parallel import parallel_map
from reportgen.core.progress import progress
from reportgen.inputs.listings import Entry
from reportgen.inputs.pictures import UnreadableError, read_picture
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.metrics.alignment import SKETCH_SIDE, sketch
from reportgen.networks.encoders import Encoder
from reportgen.networks.extraction import embed
from reportgen.suites.gallery.copies import Sources
from reportgen.suites.gallery.credentials import Credentials, CredentialsReader
from reportgen.suites.gallery.folders import GalleryFile, OpenGallery
from reportgen.suites.gallery.licences import Licence, read_licence
from reportgen.suites.gallery.metadata import GeneratorMetadata, read_metadata, synthetic_types
from reportgen.suites.gallery.settings import Settings
from reportgen.suites.gallery.subjects import class_names, required_classes

_GREY = 1.0
"""The mean spread between a pixel's channels, in grey levels, below which a picture has no colour."""


@dataclass(slots=True)
class Inspection:
    """What is found out about one file."""

    file: GalleryFile
    licence: Licence
    licence_conflicts: list[str]
    declared_real: bool
    sha256: str = ""
    problem: str | None = None
    credentials: Credentials = field(default_factory=Credentials)
    metadata: GeneratorMetadata = field(default_factory=GeneratorMetadata)
    sketch: Image.Image | None = None
    is_grey: bool = False
    entry: Entry | None = None
    """Its size and the hash of its pixels. None where it is unreadable."""
    top_class: str = ""
    top_probability: float | None = None
    required_probability: float | None = None
    matches: bool = False
    source_number: int | None = None

    @property
    def is_licensed(self) -> bool:
        return self.licence.granted and bool(self.file.receipt.author)

    @property
    def hash_ok(self) -> bool | None:
        """None where the receipt states no hash."""
        stated = self.file.receipt.sha256
        return stated == self.sha256 if stated else None

    @property
    def source_types(self) -> list[str]:
        return list(dict.fromkeys((*self.metadata.source_types, *self.credentials.source_types)))

    @property
    def generator(self) -> str:
        """What says that software made it, if anything does."""
        return ", ".join(filter(None, (self.metadata.tool, *synthetic_types(self.source_types))))

    @property
    def origin_conflict(self) -> bool:
        return self.declared_real and bool(self.generator)


@dataclass(frozen=True)
class InspectedGallery:
    """What the suite's metrics are computed from."""

    opened: OpenGallery
    inspections: list[Inspection]
    sources: Sources

    def __len__(self) -> int:
        return len(self.inspections)

    def count(self, condition: Callable[[Inspection], object]) -> int:
        return sum(1 for found in self.inspections if condition(found))

    @property
    def unreadable(self) -> int:
        return self.count(lambda found: found.entry is None)

    @property
    def source_count(self) -> int:
        return len({found.source_number for found in self.inspections if found.entry})


@dataclass(frozen=True)
class Inspector:
    settings: Settings
    encoder: Encoder
    credentials: CredentialsReader
    device: str

    def inspect(self, gallery: OpenGallery) -> InspectedGallery:
        inspections = []
        with progress(f"{gallery.title}: provenance", len(gallery.files)) as advance:
            for found in parallel_map(lambda file: self._read(file, gallery), gallery.files):
                inspections.append(found)
                advance(1)
        features = self._classify(gallery, inspections)
        return InspectedGallery(gallery, inspections, _join_sources(inspections, features))

    def _read(self, file: GalleryFile, gallery: OpenGallery) -> Inspection:
        licence, origin = read_licence(file.receipt.licence), file.receipt.origin
        declared_real = (gallery.candidate.origin if origin == "unstated" else origin) == "real"
        found = Inspection(file, licence, licence.conflicts(self.settings.use), declared_real)
        try:
            found.sha256 = file_digest(file.path)
            found.credentials = self.credentials.read(file.path)
            found.metadata = read_metadata(file.path)
            # Decoding at twice the size keeps JPEG's coarse scaling out of the detail that is compared.
            pixels = read_picture(file.path, 2 * SKETCH_SIDE).rgb
            found.sketch = sketch(pixels)
            found.is_grey = bool(np.ptp(pixels[::8, ::8], axis=2).mean() < _GREY)
        except (OSError, UnreadableError) as error:
            found.problem = getattr(error, "strerror", None) or str(error)
        return found

    def _classify(self, gallery: OpenGallery, inspections: Sequence[Inspection]) -> dict[int, np.ndarray]:
        """Name each picture's subject. Returns the features of the readable ones, by position."""
        samples = [
            Sample(found.file.name, UnreadableError(found.problem) if found.problem else found.file.path)
            for found in inspections
        ]
        digest = digest_of("gallery", [(found.file.name, found.sha256) for found in inspections])
        embedding = embed(
            ImageSet(gallery.title, lambda: iter(samples), len(samples)), digest, self.encoder, self.device
        )
        required = required_classes(self.settings.require)
        for entry in embedding.unreadable:
            inspections[entry.position].problem = entry.problem
        for row, entry in enumerate(embedding.entries):
            found, probabilities = inspections[entry.position], softmax(embedding.outputs["logits"][row])
            top = int(probabilities.argmax())
            found.entry, found.top_class, found.top_probability = entry, class_names()[top], float(probabilities[top])
            if required:
                found.required_probability = min(1.0, float(probabilities[required].sum()))
                found.matches = top in required or found.required_probability >= 0.5
        return {entry.position: embedding.outputs["features"][row] for row, entry in enumerate(embedding.entries)}


def _source_key(written: str) -> str:
    """An address without its scheme, `www.` and last slash. Empty for phrases such as "own work"."""
    if re.fullmatch(r"(my )?own( work| photo(graph)?)?|self|me|original", written, re.IGNORECASE):
        return ""
    return written.removeprefix("https://").removeprefix("http://").removeprefix("www.").rstrip("/")


def _join_sources(inspections: Sequence[Inspection], features: dict[int, np.ndarray]) -> Sources:
    sources = Sources.apart(len(inspections))
    sources.join_equal([found.entry and found.sha256 for found in inspections], "bytes")
    sources.join_equal([found.entry and found.entry.key for found in inspections], "pixels")
    sources.join_equal([found.entry and _source_key(found.file.receipt.source) for found in inspections], "receipt")
    # One file stands for all that have its pixels.
    distinct: dict[str, tuple[int, Image.Image]] = {}
    for position, found in enumerate(inspections):
        if found.entry and found.sketch:
            distinct.setdefault(found.entry.key, (position, found.sketch))
        found.sketch = None
    positions = [position for position, _ in distinct.values()]
    sketches = [image for _, image in distinct.values()]
    sources.join_edited(positions, np.array([features[position] for position in positions]), sketches)
    numbers: dict[int, int] = {}
    for position, found in enumerate(inspections):
        if found.entry:
            found.source_number = numbers.setdefault(sources.groups[position], len(numbers) + 1)
    return sources
