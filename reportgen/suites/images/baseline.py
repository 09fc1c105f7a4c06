"""What makes a number readable: real against real, FID against n, controls, and what is not covered."""

import math
from typing import Any

import numpy as np

from reportgen.metrics import Gaussian, frechet_distance, inception_score
from reportgen.metrics.clusters import assign, k_means
from reportgen.metrics.distances import Cloud
from reportgen.metrics.kernels import kid_of
from reportgen.metrics.manifolds import neighbourhoods_of
from reportgen.metrics.pairs import DENSITY_K, Pairing, between, within
from reportgen.suites.images.evidence import Baseline, Control, Curve, Values
from reportgen.suites.images.real_sets import RealSets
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


class SplitReference:
    """The reference split in two: one part stands in for the reference, the other for a perfect generator."""

    def __init__(self, sets: RealSets, largest_candidate: int) -> None:
        assert sets.reference
        self._sets, self._real = sets, (real := sets.reference)
        self._size = size = min(largest_candidate, len(real) // 2, sets.settings.neighbour_samples)
        self._target_size = min(len(real) - size, _BASELINE_REFERENCE)
        target = slice(size, size + self._target_size)
        self._target = Gaussian(**real.kept(["baseline", size], lambda: vars(Gaussian.fit(real.features[target]))))
        self._radii = sets.settings.radii
        self._k = max(DENSITY_K, self._radii.precision_k, self._radii.density_k)
        self._small_target = Cloud.around(real.features[size : size + min(self._target_size, _CONTROL_REFERENCE)])
        self._small_own = within(self._small_target, sets.backend, k=self._k)
        self._small_gaussian = Gaussian.fit(self._small_target.points)

    def curve(self, samples: EncodedSet) -> Curve:
        """FID at the perfect generator's size and at halvings of it."""
        halvings = {min(self._size, len(samples)) // 2**times for times in range(5)}
        sizes = sorted(size for size in halvings if size >= LEAST_REFERENCE // 2)

        def compute() -> dict[str, np.ndarray]:
            return {"fid": np.array([frechet_distance(self._target, Gaussian.fit(samples.features, n)) for n in sizes])}

        return Curve(n=sizes, fid=samples.kept(["curve", sizes], compute)["fid"].tolist())

    def _values(self, samples: EncodedSet, rows: Any) -> Values:
        """The main metrics of some rows of a set, against the same small part of the reference."""
        features, backend = samples.features[rows], self._sets.backend
        cloud = Cloud.around(features, self._small_target.centre)
        own = within(cloud, backend, k=self._k)
        cross = between(self._small_target, self._small_own, cloud, own, backend, radii=self._radii)
        kid, error, _ = kid_of(Pairing(self._small_own, own, cross))
        fid = frechet_distance(self._small_gaussian, Gaussian.fit(features))
        values = {"n": len(features), "fid": fid, "kid": kid, "kid_error": error}
        if "logits" in samples.outputs and len(features) >= 20:
            values["is"] = inception_score(samples.outputs["logits"][rows])[0]
        return values | neighbourhoods_of(cross, self._radii.density_k)._asdict()

    def baseline(self) -> Baseline:
        """With the controls: sets that are wrong on purpose."""
        real, training, seed = self._real, self._sets.training, self._sets.seed
        size, labels = min(self._size, _CONTROL_SAMPLES), real.labels(self._size)
        groups = regions_of(real.features[: self._size], seed)[0] if labels is None else labels
        names, firsts = np.unique(groups, return_index=True)
        unit, units = ("region", "regions") if labels is None else ("class", "classes")
        half = np.random.default_rng(seed).permutation(names)[: math.ceil(len(names) / 2)]
        kept = np.flatnonzero(np.isin(groups, half))
        rows = {}
        if training is not None and len(training) >= LEAST_REFERENCE // 2:
            rows["A copy of the training set"] = self._values(training, slice(size))
        else:
            rows["A copy of the reference"] = self._values(real, slice(self._size, self._size + size))
        rows[f"One image per {unit}, repeated"] = self._values(real, np.resize(firsts, size))
        if len(kept) >= 6:
            rows[f"Half of the {units} dropped"] = self._values(real, kept[:size])
        perfect = {n: self._values(real, slice(n)) for n in {size, *(int(values["n"]) for values in rows.values())}}
        return Baseline(
            n=self._size,
            target_n=self._target_size,
            curve=self.curve(real),
            reference_n=len(self._small_target),
            real=perfect[size],
            controls={
                name: Control(values=own, fools=self._fooled(own, perfect[int(own["n"])])) for name, own in rows.items()
            },
        )

    def _fooled(self, control: Values, real: Values) -> list[str]:
        fooled = []
        for key, metric in self._sets.settings.catalog.items():
            if key in control and key in real:
                # KID of real images is near zero, so its margin is its noise.
                margin = 2 * np.sqrt(2) * real["kid_error"] if key == "kid" else _MARGIN * real[key]
                if metric.about.merit(control[key]) >= metric.about.merit(real[key]) - margin:
                    fooled.append(key)
        return fooled


def coverage_by_group(groups: np.ndarray, pairing: Pairing) -> np.ndarray:
    """The covered share of each group's real images, in the order of `np.unique(groups)`."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.bincount(members, pairing.cross.covered) / sizes


def class_rows(real: RealSets, labels: np.ndarray, candidate: EncodedSet, pairing: Pairing) -> list[dict[str, Any]]:
    """Recall and coverage of each real class and, where samples carry the same labels, their precision and FID."""
    cross, labelled = pairing.cross, real.labelled(candidate)
    own_labels = np.array([labelled.label_of(entry) or "" for entry in candidate.entries[: len(cross.crowding)]])
    rows = []
    for label in np.unique(labels):
        members, samples = np.flatnonzero(labels == label), np.flatnonzero(own_labels == label)
        rows.append(
            {
                "class": str(label),
                "real images": len(members),
                "recall": cross.recalled[members].mean(),
                "coverage": cross.covered[members].mean(),
                "samples": len(samples) or None,
                "precision": (cross.remoteness[samples] <= 1).mean() if len(samples) else None,
                "fid": labelled.fid_by_name.get(str(label)),
            }
        )
    return rows
