"""What makes a number readable: real against real, FID against n, controls, and what is not covered."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from reportgen.metrics import Gaussian, frechet_distance, inception_score
from reportgen.metrics.clusters import assign, k_means
from reportgen.metrics.kernels import kid_of
from reportgen.metrics.manifolds import neighbourhoods_of
from reportgen.metrics.pairs import Pairing, between, within
from reportgen.metrics.tiles import Cloud
from reportgen.suites.images.catalog import METRICS
from reportgen.suites.images.scoring import Scorer
from reportgen.suites.images.sets import EncodedSet

LEAST_REFERENCE = 40
_CONTROL_SAMPLES, _CONTROL_REFERENCE = 1000, 2000
_BASELINE_REFERENCE = 100_000
_REGIONS = 10
_MARGIN = 0.1


def regions_of(features: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's region, and each region's centre."""
    centres = k_means(features[:2000], min(_REGIONS, len(features) // 10), seed, starts=1)
    return assign(features, centres), centres


class Baseline:
    """The reference split in two: one part stands in for the reference, the other for a perfect generator."""

    def __init__(self, scorer: Scorer, real: EncodedSet, largest_candidate: int) -> None:
        self._scorer, self._real = scorer, real
        self.size = min(largest_candidate, len(real) // 2, scorer.neighbour_limit)
        self.target_size = min(len(real) - self.size, _BASELINE_REFERENCE)
        target = slice(self.size, self.size + self.target_size)
        self._target = Gaussian(**real.kept(["baseline", self.size], lambda: vars(Gaussian.fit(real.features[target]))))
        self._small_target = Cloud.around(
            real.features[self.size : self.size + min(self.target_size, _CONTROL_REFERENCE)]
        )
        self._small_own = within(self._small_target, scorer.backend)
        self._small_gaussian = Gaussian.fit(self._small_target.points)

    def curve(self, samples: EncodedSet) -> dict[str, list[float]]:
        """FID at the baseline's size and at halvings of it."""
        sizes = sorted(
            {
                size
                for halvings in range(5)
                if (size := min(self.size, len(samples)) >> halvings) >= LEAST_REFERENCE // 2
            }
        )

        def compute() -> dict[str, np.ndarray]:
            return {
                "fid": np.array(
                    [frechet_distance(self._target, Gaussian.fit(samples.features, size)) for size in sizes]
                )
            }

        return {"n": list(sizes), "fid": samples.kept(["curve", sizes], compute)["fid"].tolist()}

    @property
    def control_size(self) -> int:
        return min(self.size, _CONTROL_SAMPLES)

    def row(self, samples: EncodedSet, rows: Any = None) -> dict[str, float]:
        """The main metrics of some rows of a set, against the same small part of the reference."""
        rows = slice(self.control_size) if rows is None else rows
        features, backend = samples.features[rows], self._scorer.backend
        cloud = Cloud.around(features, self._small_target.centre)
        own = within(cloud, backend)
        pairing = Pairing(self._small_own, own, between(self._small_target, self._small_own, cloud, own, backend))
        kid, error, _ = kid_of(pairing)
        values = {
            "n": len(features),
            "fid": frechet_distance(self._small_gaussian, Gaussian.fit(features)),
            "kid": kid,
            "kid_error": error,
        }
        if "logits" in samples.outputs and len(features) >= 20:
            values["is"] = inception_score(samples.outputs["logits"][rows])[0]
        return values | neighbourhoods_of(pairing.cross)._asdict()

    def controls(self, training: EncodedSet | None) -> dict[str, Any]:
        """Sets that are wrong on purpose, and the metrics on which each does about as well as real images."""
        real, size = self._real, self.control_size
        features = real.features[: self.size]
        labels = real.labels(self.size)
        groups = regions_of(features, self._scorer.recorder.seed)[0] if labels is None else labels
        names, firsts = np.unique(groups, return_index=True)
        unit = "region" if labels is None else "class"
        kept = np.flatnonzero(
            np.isin(
                groups,
                np.random.default_rng(self._scorer.recorder.seed).permutation(names)[: math.ceil(len(names) / 2)],
            )
        )
        rows = {}
        if training is not None and len(training) >= LEAST_REFERENCE // 2:
            rows["A copy of the training set"] = self.row(training)
        else:
            rows["A copy of the reference"] = self.row(real, slice(self.size, self.size + size))
        rows[f"One image per {unit}, repeated"] = self.row(real, np.resize(firsts, size))
        if len(kept) >= 6:
            rows[f"Half of the {'regions' if labels is None else 'classes'} dropped"] = self.row(real, kept[:size])
        perfect = {n: self.row(real, slice(n)) for n in {size, *(int(values["n"]) for values in rows.values())}}
        return {
            "reference_n": len(self._small_target),
            "real": perfect[size],
            "controls": {
                name: {"values": values, "fools": _fooled(values, perfect[int(values["n"])])}
                for name, values in rows.items()
            },
        }


def _fooled(control: Mapping[str, float], real: Mapping[str, float]) -> list[str]:
    def is_fooled(key: str) -> bool:
        # KID of real images is near zero, so its margin is its noise.
        margin = 2 * np.sqrt(2) * real["kid_error"] if key == "kid" else _MARGIN * real[key]
        return METRICS[key].merit(control[key]) >= METRICS[key].merit(real[key]) - margin

    return [key for key in METRICS if key in control and key in real and is_fooled(key)]


def coverage_by_group(groups: np.ndarray, pairing: Pairing) -> np.ndarray:
    """The covered share of each group's real images, in the order of `np.unique(groups)`."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.bincount(members, pairing.cross.covered) / sizes


def class_rows(real: EncodedSet, labels: np.ndarray, made: EncodedSet, pairing: Pairing) -> list[dict[str, Any]]:
    """Recall and coverage of each real class and, where samples carry the same labels, their precision and FID."""
    cross = pairing.cross
    own_labels = np.array([entry.label or "" for entry in made.entries[: len(cross.crowding)]])
    rows = []
    for label in np.unique(labels):
        members, samples = np.flatnonzero(labels == label), np.flatnonzero(own_labels == label)
        is_fitted = min(len(members), len(samples)) >= 2
        rows.append(
            {
                "class": str(label),
                "real images": len(members),
                "recall": cross.recalled[members].mean(),
                "coverage": cross.covered[members].mean(),
                "samples": len(samples) or None,
                "precision": (cross.remoteness[samples] <= 1).mean() if len(samples) else None,
                "fid": frechet_distance(Gaussian.fit(real.features[members]), Gaussian.fit(made.features[samples]))
                if is_fitted
                else None,
            }
        )
    return rows
