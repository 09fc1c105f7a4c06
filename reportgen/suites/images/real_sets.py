"""The reference, training and holdout sets as one encoder sees them, with the work that all candidates share."""

import copy
from typing import Self

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.progress import progress
from reportgen.metrics.distances import Cloud
from reportgen.metrics.pairs import Within, within
from reportgen.networks.backends import backend_for
from reportgen.networks.encoders import Encoder
from reportgen.suites.images.classes.labelled import LabelledSamples
from reportgen.suites.images.classes.real_classes import RealClasses
from reportgen.suites.images.memorization import OUTLINES, CopySearch
from reportgen.suites.images.opening import SectionInputs
from reportgen.suites.images.overlap import Overlap
from reportgen.suites.images.paired.sets import PairedSets
from reportgen.suites.images.sets import GIVEN, EncodedSet, GivenSet, encode
from reportgen.suites.images.settings import Settings


class RealSets:
    def __init__(
        self, settings: Settings, inputs: SectionInputs, encoder: Encoder | None, device: str, seed: int
    ) -> None:
        self.settings, self.encoder, self.device, self.seed = settings, encoder, device, seed
        self.name = encoder.name if encoder else GIVEN
        self.backend = backend_for(device)
        self.clip = inputs.clip
        self.is_first = encoder is inputs.encoders[0]
        self.cautions: list[str] = []
        self._widths: dict[int, str] = {}
        self._neighbours: dict[tuple[int, int], tuple[Cloud, Within]] = {}
        self._labelled: LabelledSamples | None = None

        self.paired: PairedSets | None = None
        self.reference = self._real(inputs.reference, settings.samples)
        # The search for copies takes all the training data, so only the first encoder makes it.
        self.training = self._real(inputs.training, None) if self.is_first else None
        self.holdout = self._real(inputs.holdout, None) if self.is_first else None
        if self.reference and (encoder is None or encoder.cacheable):
            self.reference.key = [self.reference.given.digest, encoder and encoder.key, seed, settings.samples, device]
        if settings.paired and self.reference:
            self.paired = PairedSets(self.reference, inputs.draws, seed, settings.samples, device)
        self.by_role = {
            role: real
            for role, real in (("reference", self.reference), ("training", self.training), ("holdout", self.holdout))
            if real
        }
        self.classes = self.reference and RealClasses(self.reference)
        self.overlaps = {role: Overlap(real, self.backend, seed) for role, real in self.by_role.items()}
        self.search = CopySearch(self.training, self.holdout, self.backend, self._outlines) if self.training else None
        self.cautions += self.search.cautions if self.search else []

    def with_settings(self, settings: Settings) -> Self:
        """For other candidates, gates or metrics. What was computed stays shared."""
        other = copy.copy(self)
        other.settings = settings
        return other

    def _real(self, given: GivenSet | None, limit: int | None) -> EncodedSet | None:
        real = self.encode(given, limit) if given else None
        if real and real.unreadable and not real.entries:
            first = real.unreadable[0]
            raise InputError(f"no sample in {real.given.label} is readable; {first.name}: {first.problem}")
        return real

    def encode(self, given: GivenSet, limit: int | None) -> EncodedSet:
        given = self.paired.narrowed(given) if self.paired else given
        encoded = encode(given, self.encoder, self.device, self.seed, limit)
        if encoded.width:
            self._widths.setdefault(encoded.width, given.label)
        if len(self._widths) > 1:
            widths = " and ".join(f"{label} has {width} features" for width, label in self._widths.items())
            raise InputError(f"{widths}; they must come from one encoder")
        if given.statistics and not encoded.stated:
            self.cautions.append(
                f"With {self.name}, the pictures in {given.label} are used, and its statistics are not."
            )
        elif given.statistics and not given.statistics.stated:
            taken = f" They are taken to match this run's {self.name}." if self.encoder else ""
            self.cautions.append(f"{given.label} does not say which encoder and protocol made its statistics.{taken}")
        elif given.features and self.encoder:
            self.cautions.append(
                f"{given.label} holds ready features. They are taken to come from this run's encoder and protocol."
            )
        return encoded

    def labelled(self, samples: EncodedSet) -> LabelledSamples:
        """A draw in the reference's classes. The latest is kept, for all its metrics and checks to share."""
        assert self.reference and self.classes
        if self._labelled is None or self._labelled.samples is not samples:
            self._labelled = LabelledSamples(samples, self.reference, self.classes)
        return self._labelled

    def _outlines(self, encoded: EncodedSet) -> np.ndarray | None:
        if not all(own.given.images for own in (encoded, self.training, self.holdout) if own):
            return None
        return encode(encoded.given, OUTLINES, self.device, self.seed, encoded.total).features[:]

    def neighbours(self, limit: int, k: int) -> tuple[Cloud, Within]:
        """The first reference samples, and each one's distances to its `k` nearest among them."""
        assert self.reference
        limit = min(limit, len(self.reference))
        if (limit, k) not in self._neighbours:
            cloud = Cloud.around(self.reference.features[:limit])

            def compute() -> dict[str, np.ndarray]:
                with progress("Neighbours in the reference", len(cloud) ** 2, counted=False) as advance:
                    return vars(within(cloud, self.backend, advance, k))

            self._neighbours[limit, k] = cloud, Within(**self.reference.kept(["within", limit, k], compute))
        return self._neighbours[limit, k]
