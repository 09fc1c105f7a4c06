"""FID's interval, its excess and `--find-best`, tried on the Inception features of CIFAR-10."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

import reportgen
from benchmarks.support import DATA
from reportgen.metrics import Gaussian
from reportgen.metrics.jackknife import fid_jackknife
from reportgen.metrics.racing import fid_estimate, race
from reportgen.networks.encoders import load_encoder
from reportgen.networks.runners import run_encoder

Z = 1.96
POOL = 3000


@dataclass(frozen=True)
class Features:
    """3,000 reference images, and 3,000 others as they are and blurred."""

    reference: np.ndarray
    real: np.ndarray
    blurred: np.ndarray
    labels: np.ndarray
    sampled: np.ndarray
    """1,000 samples of a diffusion model."""


def narrowed(rows: np.ndarray, scale: float = 0.8) -> np.ndarray:
    return rows.mean(0) + scale * (rows - rows.mean(0))


def cifar_features() -> Features:
    encoder = load_encoder("inception-tv")

    def encode(pictures: list[np.ndarray]) -> np.ndarray:
        return np.stack([outputs[0] for _, outputs in run_encoder(encoder, "cpu", enumerate(pictures))])

    test, train = (np.load(DATA / "cifar10" / name) for name in ("test-2000.npz", "train-4000.npz"))
    rest, pool = train["arr_0"][:-POOL], train["arr_0"][-POOL:]
    blurred = [np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(0.6))) for pixels in pool]
    sampled = encode([*np.load(DATA / "ddpm-cifar10" / "ddim10.npz")["arr_0"]])
    return Features(encode([*test["arr_0"], *rest]), encode([*pool]), encode(blurred), train["arr_1"][-POOL:], sampled)


def _print_coverage(
    title: str, reference: Gaussian, pairs: Iterable[Iterable[np.ndarray]], *, is_paired: bool = False
) -> None:
    """Two disjoint draws differ as two independent ones would, however small the pool. So the truth is not needed."""
    found = [[fid_jackknife(reference, rows) for rows in pair] for pair in pairs]
    gaps, errors = np.transpose([(a.value - b.value, np.hypot(a.standard_error, b.standard_error)) for a, b in found])
    gaps -= gaps.mean() * is_paired
    spread, covered = np.sqrt(np.mean(gaps**2) / 2), np.mean(abs(gaps) <= Z * errors)
    print(f"{title}: spread {spread:.2f}, error {errors.mean() / 2**0.5:.2f}, covers {covered:.0%} of {len(found)}")


def coverage(features: Features) -> None:
    rng, reference = np.random.default_rng(0), Gaussian.fit(features.reference)

    def disjoint(pool: np.ndarray, n: int, trials: int) -> Iterator[np.ndarray]:
        return (pool[rng.choice(len(pool), (2, n), replace=False)] for _ in range(trials))

    classes = [features.blurred[features.labels == label] for label in range(10)]
    balanced = (np.hstack(parts) for parts in zip(*(disjoint(own, 20, 100) for own in classes), strict=True))
    _print_coverage("class-balanced, n = 200", reference, balanced)
    shared = ((features.blurred[rows], features.real[rows]) for rows, _ in disjoint(np.arange(POOL), 200, 100))
    _print_coverage("shared noise, n = 200", reference, shared, is_paired=True)
    for n, trials in ((200, 200), (1000, 60)):
        for name in ("blurred", "real"):
            _print_coverage(f"{name}, n = {n}", reference, disjoint(getattr(features, name), n, trials))
    # Only all the real images together are enough for two draws of 3,000, so the sampler plays the reference.
    everything = np.concatenate([features.reference, features.real])
    _print_coverage("real against DDIM, n = 3000", Gaussian.fit(features.sampled), disjoint(everything, 3000, 30))


def excess(features: Features, trials: int = 6) -> None:
    pools = {
        "real": features.real,
        "blurred": features.blurred,
        "narrow": narrowed(features.real),
        "half of the classes": features.real[features.labels < 5],
    }
    for n in (500, 1000, POOL):
        found = []
        for seed in range(trials):
            sets = {name: np.random.default_rng(seed).permutation(pool)[:n] for name, pool in pools.items()}
            with warnings.catch_warnings(action="ignore"):
                results = reportgen.images(features.reference, sets, metrics="fid,fid_excess", seed=seed, out=None)
            found.append([[next(results.select(name, key)).value for key in ("fid", "fid_excess")] for name in pools])
        for name, (plain, own) in zip(pools, np.mean(found, 0), strict=True):
            print(f"{name}, n = {n}: FID {plain:.2f}, excess {own:.2f}")


def racing(features: Features, trials: int = 60, size: int = POOL, width: int = 512) -> None:
    """12 candidates that blur a growing share of their samples. Three are close, and two are narrow instead."""
    rng, reference = np.random.default_rng(0), Gaussian.fit(features.reference[:, :width])
    real, blurred = features.real[:, :width], features.blurred[:, :width]

    def mixed(share: float) -> np.ndarray:
        rows = rng.permutation(POOL)[:size]
        return np.where(rng.random((size, 1)) < share, blurred[rows], real[rows])

    kept, used = 0, []
    for _ in range(trials):
        sets = {f"blur {share}": mixed(share) for share in (0.2, 0.22, 0.24, *np.linspace(0.5, 1, 7))}
        sets |= {f"narrow {scale}": narrowed(mixed(0), scale) for scale in (0.8, 0.6)}
        losses = race(dict.fromkeys(sets, size), lambda name, n, s=sets: fid_estimate(reference, s[name][:n], size))
        kept += min(sets, key=lambda name: fid_jackknife(reference, sets[name]).value) not in losses
        used.append(np.mean([losses[name].n if name in losses else size for name in sets]) / size)
    print(f"kept the full run's winner in {kept} of {trials}, on {np.mean(used):.0%} of the samples")


def main() -> None:
    features = cifar_features()
    for trial in (racing, excess, coverage):
        trial(features)
