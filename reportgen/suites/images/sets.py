"""The sets of one section: opened first, and then turned into features by each encoder."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from reportgen.core.cache import Arrays, remembered
from reportgen.core.distributed import ALONE, Team
from reportgen.core.errors import InputError
from reportgen.inputs.descriptions import describe, describe_features
from reportgen.inputs.features import MAX_WIDTH, Features, FileRows, open_features, read_features
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.listings import Entry
from reportgen.inputs.reading import Reading
from reportgen.inputs.samples import ImageSet
from reportgen.inputs.sources import Source
from reportgen.inputs.statistics_files import Statistics, read_statistics
from reportgen.metrics import Gaussian
from reportgen.metrics.rows import ChosenRows, Rows
from reportgen.networks.encoders import DEFAULT, Encoder
from reportgen.networks.extraction import embed
from reportgen.networks.preprocessing import PROTOCOLS
from reportgen.suites.images.recording import RecordedSource, Recording

GIVEN = "given features"
"""Stands for the encoder where no set holds pictures."""


@dataclass(frozen=True)
class GivenSet:
    """Pictures, ready features or statistics. An ADM reference has both pictures and statistics."""

    label: str
    digest: str
    """Of its content and of how it is read."""
    images: ImageSet | None = None
    features: Features | None = None
    statistics: Statistics | None = None
    recording: Recording | None = None
    subset: tuple[int, ...] | None = None
    """The positions of the samples that a quick estimate must use, where they are not free to choose."""

    @property
    def count(self) -> int:
        """Its samples, readable or not. 0 for statistics."""
        return self.images.count if self.images else self.features.shape[0] if self.features else 0

    @classmethod
    def open(cls, source: Source, *, by_statistics: bool = True) -> Self:
        """Without `by_statistics`, a file that also holds pictures is judged by those alone."""
        if isinstance(source, RecordedSource):
            return cls(source.label, source.digest, source.images, recording=source.recording)
        source.watch()
        statistics = read_statistics(source)
        if statistics and not statistics.has_pictures:
            return cls(source.label, source.digest, statistics=statistics)
        if features := open_features(source):
            return cls(source.label, source.digest, features=features)
        images = open_images(source)
        return cls(source.label, images.key(source.digest), images, statistics=statistics if by_statistics else None)

    def read_as(self, reading: Reading) -> Self:
        assert self.images
        images = self.images.read_as(reading)
        return replace(self, images=images, digest=images.key(self.digest))


@dataclass
class EncodedSet:
    given: GivenSet
    whole: list[Entry]
    """Every sample, also those outside the subset."""
    entries: list[Entry]
    """The readable samples, in a seeded order: the first n are a random subset."""
    unreadable: list[Entry]
    outputs: dict[str, Rows]
    stated: dict[str, Gaussian] = field(default_factory=dict)
    """From a statistics file, by output name."""
    key: object = None
    """Set where work on this set is worth keeping between runs."""
    _kept: dict[str, Arrays] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.entries)

    def __bool__(self) -> bool:
        return True  # A set of statistics has no entries, and is still a set.

    @property
    def total(self) -> int:
        return len(self.entries) + len(self.unreadable)

    @property
    def features(self) -> Rows:
        return self.outputs["features"]

    @functools.cached_property
    def keys(self) -> set[str]:
        """Of every readable sample, also those outside the subset."""
        return {entry.key for entry in self.whole if not entry.problem}

    @functools.cached_property
    def distinct_rows(self) -> np.ndarray:
        """A row for each distinct sample. Repeats would be a copy's next neighbours, and hide it."""
        return np.array(list({entry.key: row for row, entry in enumerate(self.entries)}.values()), np.int64)

    @property
    def distinct_features(self) -> Rows:
        return self.features if len(self.distinct_rows) == len(self) else ChosenRows(self.features, self.distinct_rows)

    @property
    def width(self) -> int | None:
        if "features" in self.stated:
            return len(self.stated["features"].mean)
        return self.features.shape[1] if self.entries else None

    @property
    def fitted_count(self) -> int:
        """The samples behind its Gaussian; 0 where a statistics file does not say."""
        stated = self.given.statistics.stated.get("n", "0") if self.stated and self.given.statistics else "0"
        return (int(stated) if stated.isdecimal() else 0) or len(self)

    @property
    def description(self) -> str:
        if self.given.features:
            return describe_features(self.given.features, self.whole)
        if self.given.images and self.whole:
            return describe(self.given.images, self.whole) + "; FID uses the statistics in the file" * bool(self.stated)
        count = f"{self.fitted_count:,}" if self.fitted_count else "an unstated number of"
        return f"the mean and covariance of {count} images, in {self.width:,} dimensions"

    def kept(self, name: object, compute: Callable[[], Arrays]) -> Arrays:
        if str(name) not in self._kept:
            self._kept[str(name)] = compute() if self.key is None else remembered([self.key, name], compute)
        return self._kept[str(name)]

    def gaussian_of(self, output: str) -> Gaussian | None:
        if output in self.stated or len(self) < 2 or output not in self.outputs:
            return self.stated.get(output)
        rows = self.outputs[output]
        return Gaussian(
            **self.kept(
                output, lambda: vars(Gaussian.fit(rows.in_file_order() if isinstance(rows, FileRows) else rows))
            )
        )

    @property
    def gaussian(self) -> Gaussian | None:
        return self.gaussian_of("features")

    def labels(self, count: int) -> np.ndarray | None:
        """The classes of the first samples, or None unless all have one and they fall into real groups."""
        labels = [entry.label for entry in self.entries[:count]]
        return np.array(labels) if all(labels) and 1 < len(set(labels)) <= len(labels) / 2 else None


def provenance(encoder: Encoder) -> dict[str, str]:
    """What statistics must share with an encoder for their numbers to compare."""
    weights = {"weights_sha256": encoder.weights.record.sha256} if encoder.weights else {}
    protocol = next(
        (name for name, steps in PROTOCOLS.items() if steps is encoder.preprocessing), encoder.preprocessing.description
    )
    return {"encoder": encoder.name, "protocol": protocol, **weights}


def _usable_statistics(given: GivenSet, encoder: Encoder | None) -> Statistics | None:
    statistics = given.statistics
    if statistics is None or encoder is None:
        return statistics
    # Files that say nothing come from tools that use the default network.
    stated = statistics.stated or ({"encoder": DEFAULT} if given.images or encoder.substitute else {})
    for key, ours in provenance(encoder).items():
        if stated.get(key, ours) != ours:
            if given.images:
                return None
            made = "were made" if statistics.stated else "were presumably made"
            raise InputError(
                f"the statistics in {given.label} {made} with {key} {stated[key][:40]}, and this run uses {ours[:40]}"
            )
    return statistics


def encode(
    given: GivenSet, encoder: Encoder | None, device: str, seed: int, limit: int | None, team: Team = ALONE
) -> EncodedSet:
    statistics = _usable_statistics(given, encoder)
    stated = (
        {name: Gaussian.from_covariance(*moments) for name, moments in statistics.moments.items()} if statistics else {}
    )
    if given.features:
        chosen, rows = read_features(given.features, seed, limit)
        return EncodedSet(given, *chosen, {"features": rows})
    if given.images is None or encoder is None:
        return EncodedSet(given, [], [], [], {}, stated)
    if given.recording:
        found = given.recording.embedding(encoder, seed, limit)
    else:
        found = embed(
            given.images, given.digest, encoder, device, seed=seed, limit=limit, team=team, among=given.subset
        )
    if found.outputs and found.outputs["features"].shape[1] > MAX_WIDTH:
        raise InputError(f"the encoder {encoder.name} gives more than the limit of {MAX_WIDTH:,} values for a picture")
    return EncodedSet(given, found.whole, found.entries, found.unreadable, dict(found.outputs), stated)
