"""From an image set to its features: each distinct picture goes through the network once, ever."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.core.distributed import ALONE, Team
from reportgen.core.errors import InputError
from reportgen.core.parallel import batched
from reportgen.core.progress import progress
from reportgen.core.watching import ChangedError
from reportgen.inputs.features import allocate_rows
from reportgen.inputs.listings import Entry, Selection, decode_all, load_listing, samples_at, save_listing
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.networks.encoders import Encoder
from reportgen.networks.feature_cache import CacheDamagedError, FeatureCache, feature_cache
from reportgen.networks.runners import run_encoder
from reportgen.networks.user_encoders import RawEncoder


@dataclass(frozen=True)
class Embedding:
    whole: list[Entry]
    entries: list[Entry]
    """The readable samples, in a seeded order that depends on their content alone."""
    unreadable: list[Entry]
    outputs: dict[str, np.ndarray]
    """Float32 matrices by output name, a row for each entry. Empty where no sample is readable."""


def check_finite(outputs: Iterable[np.ndarray], encoder: Encoder, label: str) -> None:
    if not all(np.isfinite(output).all() for output in outputs):
        advice = f" in {encoder.arithmetic}; use --arithmetic exact" * (encoder.arithmetic != "float32")
        raise InputError(f"the encoder {encoder.name} gave NaN or infinite values for {label}{advice}")


def embed(
    images: ImageSet,
    digest: str,
    encoder: Encoder,
    device: str,
    *,
    seed: int = 0,
    limit: int | None = None,
    team: Team = ALONE,
    among: Iterable[int] | None = None,
) -> Embedding:
    """Encode a set, or a random subset of `limit` samples. `digest` identifies the set's content.

    `among` narrows the choice to those positions.
    In a team every member encodes its share, and only the first gets the outputs.
    """
    digest = images.key(digest)
    team.agree((digest, encoder.key), f"{images.label}, or of the encoder {encoder.name}")

    def attempt() -> Embedding:
        with feature_cache(encoder.key) as cache:
            extraction = _Extraction(images, encoder, device, cache, team)
            whole = extraction.listing(digest, encode=limit is None)
            _, readable, unreadable = Selection.of(whole if among is None else [whole[at] for at in among], seed, limit)
            return Embedding(whole, readable, unreadable, extraction.outputs(readable))

    try:
        return attempt()
    except CacheDamagedError:
        if team.size > 1:  # The others cannot be told to start again.
            raise
        return attempt()


@dataclass
class _Extraction:
    images: ImageSet
    encoder: Encoder
    device: str
    cache: FeatureCache
    team: Team

    def listing(self, digest: str, encode: bool) -> list[Entry]:
        """Every sample's entry. A set that is decoded for this is encoded in the same pass."""
        entries = self.team.exchange(load_listing(digest) if self.team.rank == 0 else None)[0]
        if entries is None:
            mine = (item for item in enumerate(self.images) if self.team.takes(item[0]))
            count = len(range(self.team.rank, self.images.count, self.team.size))
            entries = sorted(entry for part in self.team.exchange(self._scan(mine, count, encode)) for entry in part)
            save_listing(digest, entries)
        return entries

    def _scan(self, samples: Iterable[tuple[int, Sample]], count: int | None, encode: bool = True) -> list[Entry]:
        entries: list[Entry] = []
        queued: set[str] = set()
        label = f"{self.images.label}: {self.encoder.name if encode else 'reading'}"
        with progress(label, count) as advance:

            def new_pictures() -> Iterator[tuple[str, np.ndarray]]:
                for entry, pixels in decode_all(samples, raw=isinstance(self.encoder, RawEncoder)):
                    entries.append(entry)
                    advance(1)
                    if encode and pixels is not None and entry.key not in queued and self.cache.get(entry.key) is None:
                        queued.add(entry.key)
                        yield entry.key, pixels

            for key, vectors in run_encoder(self.encoder, self.device, new_pictures()):
                check_finite(vectors, self.encoder, self.images.label)
                self.cache.put(key, vectors)
        self.cache.save()
        return entries

    def outputs(self, entries: list[Entry]) -> dict[str, np.ndarray]:
        matrices: dict[str, np.ndarray] = {}
        is_first = self.team.rank == 0
        missing = self._fill(matrices, entries, range(len(entries))) if is_first else []
        wanted = self.team.exchange(list({entries[row].key: entries[row] for row in missing}.values()))[0]
        mine = [entry for entry in wanted if self.team.takes(entry.position)]
        if to_encode := [entry.position for entry in mine if self.cache.get(entry.key) is None]:
            self._scan(samples_at(self.images, to_encode), len(to_encode))
        if self.team.size > 1:
            self._hand_over(wanted)
        if self._fill(matrices, entries, missing):
            raise ChangedError(self.images.label)
        return matrices

    def _hand_over(self, wanted: list[Entry]) -> None:
        """Hosts need not share a cache folder, so features travel to the first member."""
        for group in batched(wanted, 1024):
            mine = {entry.key: self.cache.get(entry.key) for entry in group if self.team.takes(entry.position)}
            for part in self.team.exchange(mine)[1:]:
                for key, vectors in part.items():
                    if self.team.rank == 0 and vectors:
                        self.cache.put(key, vectors)

    def _fill(self, matrices: dict[str, np.ndarray], entries: list[Entry], rows: Iterable[int]) -> list[int]:
        """Copy cached vectors into their rows, and return the rows that have none."""
        missing = []
        for row in rows:
            vectors = self.cache.get(entries[row].key)
            if vectors is None:
                missing.append(row)
                continue
            for name, vector in zip(self.encoder.outputs, vectors, strict=True):
                if name not in matrices:
                    matrices[name] = allocate_rows(len(entries), len(vector))
                if len(vector) != matrices[name].shape[1]:
                    raise InputError(f"the encoder {self.encoder.name} gives vectors of different lengths")
                matrices[name][row] = vector
        return missing
