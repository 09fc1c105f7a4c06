"""Everything that is found out about each file of a gallery."""

import re
from collections.abc import Sequence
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
from reportgen.suites.gallery.folders import Exhibit, OpenGallery
from reportgen.suites.gallery.licences import Licence, read_licence
from reportgen.suites.gallery.metadata import GeneratorMetadata, read_metadata, synthetic_types
from reportgen.suites.gallery.settings import Settings
from reportgen.suites.gallery.subjects import class_names, required_classes

_GREY = 1.0
"""The mean spread between a pixel's channels, in grey levels, below which a picture has no colour."""


@dataclass(slots=True)
class Finding:
    exhibit: Exhibit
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
        return self.licence.granted and bool(self.exhibit.receipt.author)

    @property
    def hash_ok(self) -> bool | None:
        """None where the receipt states no hash."""
        stated = self.exhibit.receipt.sha256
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
class Inspector:
    settings: Settings
    encoder: Encoder
    credentials: CredentialsReader
    device: str

    def inspect(self, gallery: OpenGallery) -> tuple[list[Finding], Sources]:
        findings = []
        with progress(f"{gallery.title}: provenance", len(gallery.exhibits)) as advance:
            for finding in parallel_map(lambda exhibit: self._read(exhibit, gallery), gallery.exhibits):
                findings.append(finding)
                advance(1)
        features = self._classify(gallery, findings)
        return findings, _join_sources(findings, features)

    def _read(self, exhibit: Exhibit, gallery: OpenGallery) -> Finding:
        licence, origin = read_licence(exhibit.receipt.licence), exhibit.receipt.origin
        declared_real = (gallery.candidate.origin if origin == "unstated" else origin) == "real"
        finding = Finding(exhibit, licence, licence.conflicts(self.settings.use), declared_real)
        try:
            finding.sha256 = file_digest(exhibit.path)
            finding.credentials = self.credentials.read(exhibit.path)
            finding.metadata = read_metadata(exhibit.path)
            # Decoding at twice the size keeps JPEG's coarse scaling out of the detail that is compared.
            pixels = read_picture(exhibit.path, 2 * SKETCH_SIDE).rgb
            finding.sketch = sketch(pixels)
            finding.is_grey = bool(np.ptp(pixels[::8, ::8], axis=2).mean() < _GREY)
        except (OSError, UnreadableError) as error:
            finding.problem = getattr(error, "strerror", None) or str(error)
        return finding

    def _classify(self, gallery: OpenGallery, findings: Sequence[Finding]) -> dict[int, np.ndarray]:
        """Name each picture's subject. Returns the features of the readable ones, by position."""
        samples = [
            Sample(found.exhibit.name, UnreadableError(found.problem) if found.problem else found.exhibit.path)
            for found in findings
        ]
        digest = digest_of("gallery", [(found.exhibit.name, found.sha256) for found in findings])
        embedding = embed(
            ImageSet(gallery.title, lambda: iter(samples), len(samples)), digest, self.encoder, self.device
        )
        required = required_classes(self.settings.require)
        for entry in embedding.unreadable:
            findings[entry.position].problem = entry.problem
        for row, entry in enumerate(embedding.entries):
            found, probabilities = findings[entry.position], softmax(embedding.outputs["logits"][row])
            top = int(probabilities.argmax())
            found.entry, found.top_class, found.top_probability = entry, class_names()[top], float(probabilities[top])
            if required:
                found.required_probability = min(1.0, float(probabilities[required].sum()))
                found.matches = top in required or found.required_probability >= 0.5
        return {entry.position: embedding.outputs["features"][row] for row, entry in enumerate(embedding.entries)}


def _source_key(written: str) -> str:
    """One address, however it was pasted. "Own work" names no original."""
    if re.fullmatch(r"(my )?own( work| photo(graph)?)?|self|me|original", written, re.IGNORECASE):
        return ""
    return written.removeprefix("https://").removeprefix("http://").removeprefix("www.").rstrip("/")


def _join_sources(findings: Sequence[Finding], features: dict[int, np.ndarray]) -> Sources:
    sources = Sources.apart(len(findings))
    sources.join_equal([found.entry and found.sha256 for found in findings], "bytes")
    sources.join_equal([found.entry and found.entry.key for found in findings], "pixels")
    sources.join_equal([found.entry and _source_key(found.exhibit.receipt.source) for found in findings], "receipt")
    # One file stands for all that have its pixels.
    distinct: dict[str, tuple[int, Image.Image]] = {}
    for position, found in enumerate(findings):
        if found.entry and found.sketch:
            distinct.setdefault(found.entry.key, (position, found.sketch))
        found.sketch = None
    positions = [position for position, _ in distinct.values()]
    sketches = [image for _, image in distinct.values()]
    sources.join_edited(positions, np.array([features[position] for position in positions]), sketches)
    numbers: dict[int, int] = {}
    for position, found in enumerate(findings):
        if found.entry:
            found.source_number = numbers.setdefault(sources.groups[position], len(numbers) + 1)
    return sources
