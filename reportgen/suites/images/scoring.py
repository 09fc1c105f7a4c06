"""One candidate's metrics against the reference, under one encoder."""

import functools
import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from reportgen import metrics
from reportgen.core.progress import progress
from reportgen.metrics.kernels import kid_of
from reportgen.metrics.pairs import DENSITY_K, PRECISION_K, Pairing, Within, between, within
from reportgen.metrics.tiles import Backend, Cloud
from reportgen.networks.encoders import Encoder
from reportgen.networks.prompts import prompt_features
from reportgen.suites.images.catalog import PAIRWISE
from reportgen.suites.images.comparisons import is_large_enough
from reportgen.suites.images.sets import GIVEN, EncodedSet
from reportgen.suites.recorder import Qualifiers, Recorder

_SPLITS = 10
_LEAST_SAMPLES = {
    "fid": 2, "sfid": 2, "kid": 2, "fid_inf": 20, "is": 2 * _SPLITS, "precision": 1, "recall": PRECISION_K + 1,
    "density": 1, "coverage": 1, "mind": 1, "cmmd": 1, "vendi": 1, "clip_score": 1,
}  # fmt: skip
_LEAST_REFERENCE = {
    "fid": 2, "sfid": 2, "kid": 2, "fid_inf": 2, "precision": PRECISION_K + 1, "recall": 1, "density": DENSITY_K + 1,
    "coverage": DENSITY_K + 1, "mind": 1, "cmmd": 1,
}  # fmt: skip
_FROM_STATISTICS = {"fid": "features", "fid_inf": "features", "sfid": "spatial"}


def unsupported(key: str, encoder: Encoder | None) -> str | None:
    """Why an encoder cannot give a metric at all."""
    outputs = encoder.outputs if encoder else ()
    if key == "is" and "logits" not in outputs:
        return "it needs pictures and an encoder with class scores"
    if key == "sfid" and "spatial" not in outputs:
        return "it needs pictures and an Inception encoder"
    if key in ("cmmd", "clip_score") and not (encoder and encoder.name in ("clip", "clip-large")):
        return "it needs pictures and a CLIP encoder"
    return None


@dataclass
class Scorer:
    """Holds the reference's share of the work, which every candidate then reuses."""

    recorder: Recorder
    encoder: Encoder | None
    reference: EncodedSet | None
    wanted: Collection[str]
    backend: Backend
    neighbour_limit: int

    @property
    def name(self) -> str:
        return self.encoder.name if self.encoder else GIVEN

    @property
    def qualifiers(self) -> Qualifiers:
        return {"encoder": self.name, "substitute": bool(self.encoder and self.encoder.substitute)}

    @functools.cached_property
    def real_cloud(self) -> Cloud:
        assert self.reference
        return Cloud.around(self.reference.features[: self.neighbour_limit])

    @functools.cached_property
    def real_own(self) -> Within:
        assert self.reference

        def compute() -> dict[str, np.ndarray]:
            with progress("Neighbours in the reference", len(self.real_cloud) ** 2, counted=False) as advance:
                return vars(within(self.real_cloud, self.backend, advance))

        return Within(**self.reference.kept(["within", self.neighbour_limit], compute))

    def _obstacle(self, key: str, made: EncodedSet) -> str | None:
        output = _FROM_STATISTICS.get(key)
        if len(made) < _LEAST_SAMPLES[key] and not (output in made.stated and key != "fid_inf"):
            return (
                f"it needs at least {_LEAST_SAMPLES[key]} readable samples"
                if made.total
                else "the set holds only statistics"
            )
        if (needed := {"is": "logits", "sfid": "spatial"}.get(key)) and needed not in made.outputs | made.stated:
            return "the set holds features, not pictures"
        if key == "clip_score" and not any(entry.prompt for entry in made.entries):
            return "no picture has a prompt"
        real = self.reference
        if real is None or key not in _LEAST_REFERENCE or output in real.stated:
            return None
        if len(real) < _LEAST_REFERENCE[key]:
            return (
                f"it needs at least {_LEAST_REFERENCE[key]} reference samples"
                if real.total
                else "the reference holds only statistics"
            )
        return "the reference holds features, not pictures" if key == "sfid" and "spatial" not in real.outputs else None

    def score(self, candidate: str, made: EncodedSet) -> Pairing | None:
        """Record one draw's metrics, and return its pass over pairs where one was made."""
        keys = []
        for key in (key for key in self.wanted if key in _LEAST_SAMPLES):
            if reason := unsupported(key, self.encoder) or self._obstacle(key, made):
                self.recorder.undefined(candidate, key, reason, len(made), self.name)
            else:
                keys.append(key)
        for key in (key for key in keys if key not in PAIRWISE):
            self._record_whole_set(candidate, key, made)
        pairwise = [key for key in keys if key in PAIRWISE]
        return self._record_pairwise(candidate, pairwise, made) if pairwise else None

    def _left_out(self, made: EncodedSet, with_reference: bool) -> Qualifiers:
        from_reference = len(self.reference.unreadable) if self.reference is not None and with_reference else 0
        return self.qualifiers | {"left_out": len(made.unreadable) + from_reference}

    def _record_whole_set(self, candidate: str, key: str, made: EncodedSet) -> None:
        qualifiers, n = self._left_out(made, key in _LEAST_REFERENCE), len(made)
        real, limit = self.reference, self.neighbour_limit
        if key == "is":
            value, qualifiers["spread"] = metrics.inception_score(made.outputs["logits"][:], _SPLITS)
        elif key == "vendi":
            value = metrics.vendi(made.features)
        elif key == "clip_score":
            assert self.encoder
            prompts = {row: entry.prompt for row, entry in enumerate(made.entries) if entry.prompt}
            texts = prompt_features(self.encoder, list(prompts.values()), self.recorder.device)
            value, n = float(metrics.clip_score(made.features[list(prompts)], texts).mean()), len(prompts)
        else:
            assert real is not None
            if key == "mind":
                value, n = metrics.mind(real.features, made.features, seed=self.recorder.seed), min(n, len(real))
            elif key == "cmmd":
                value, n = metrics.cmmd(real.features[:limit], made.features[:limit]), min(n, limit)
            elif key == "fid_inf":
                assert real.gaussian
                value = metrics.fid_inf(real.gaussian, made.features)
            else:
                first, second = (side.gaussian if key == "fid" else side.spatial_gaussian for side in (real, made))
                assert first and second
                value, n = metrics.frechet_distance(first, second), made.fitted_count
        sides = [made.fitted_count if key in _FROM_STATISTICS else n]
        if real is not None and key in _LEAST_REFERENCE:
            sides.append(real.fitted_count if _FROM_STATISTICS.get(key) in real.stated else len(real))
        # Statistics that do not state their n give 0.
        qualifiers["smaller_side"] = min(filter(None, sides), default=None)
        self.recorder.value(candidate, key, value, n, **qualifiers)

    def _record_pairwise(self, candidate: str, keys: list[str], made: EncodedSet) -> Pairing:
        real_cloud, real_own = self.real_cloud, self.real_own
        cloud = Cloud.around(made.features[: self.neighbour_limit], real_cloud.centre)
        n = len(cloud)
        with progress(f"Neighbours of {candidate}", n * (n + len(real_cloud)), counted=False) as advance:
            own = within(cloud, self.backend, advance)
            cross = between(real_cloud, real_own, cloud, own, self.backend, advance)
        pairing = Pairing(real_own, own, cross)
        qualifiers = self._left_out(made, with_reference=True)
        qualifiers["smaller_side"] = min(n, len(real_cloud))
        assert self.reference is not None
        shares = {
            "precision": (cross.remoteness <= 1, made),
            "recall": (cross.recalled, self.reference),
            "coverage": (cross.covered, self.reference),
        }
        for key in keys:
            if key == "kid":
                value, error, slope = kid_of(pairing)
                uncertain: Qualifiers = (
                    {"standard_error": error, "variance_slope": slope} if is_large_enough(pairing) else {}
                )
                self.recorder.value(candidate, key, value, n, **(qualifiers | uncertain))
            elif key == "density":
                self.recorder.value(candidate, key, cross.crowding.mean() / DENSITY_K, n, **qualifiers)
            else:
                hits, owner = shares[key]
                # Unreadable samples count as misses; a subset takes its proportion of them.
                total = len(hits) + math.ceil(len(owner.unreadable) * len(hits) / len(owner))
                others: Qualifiers = {"independent": False, "left_out": qualifiers["left_out"] - len(owner.unreadable)}
                self.recorder.share(candidate, key, hits.sum(), n, total=total, **(qualifiers | others))
        return pairing
