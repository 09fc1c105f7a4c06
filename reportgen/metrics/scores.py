"""The metrics that need no pass over pairs."""

import numpy as np

from reportgen.metrics.rows import Rows, blocks, check_sets, unit_rows


def _entropy(probabilities: np.ndarray) -> np.ndarray:
    return -(probabilities * np.log(np.maximum(probabilities, 1e-300))).sum(axis=-1)


def inception_score(logits: np.ndarray, splits: int = 10, split_size: int | None = None) -> tuple[float, float]:
    """exp of the mean KL divergence from p(y|x) to p(y): its mean and spread over splits (Salimans et al., 2016).

    The rows are split as they come, so shuffle rows that are sorted by class. With `split_size`, a shorter last
    split counts like the others, as in the ADM evaluator.

    >>> round(inception_score(100 * np.eye(7), splits=1)[0], 6)
    7.0
    """
    check_sets(logits, at_least=1 if split_size else splits)
    scores = []
    for split in np.array_split(logits, range(split_size, len(logits), split_size) if split_size else splits):
        marginal, conditional = np.zeros(split.shape[1]), 0.0
        for block in blocks(split):
            probabilities = np.exp(block - block.max(axis=1, keepdims=True))
            probabilities /= probabilities.sum(axis=1, keepdims=True)
            marginal += probabilities.sum(axis=0) / len(split)
            conditional += _entropy(probabilities).sum() / len(split)
        scores.append(np.exp(max(_entropy(marginal) - conditional, 0)))
    return float(np.mean(scores)), float(np.std(scores))


def vendi(features: Rows) -> float:
    """The effective number of samples: exp of the entropy of the cosine spectrum (Friedman and Dieng, 2023).

    >>> round(vendi(np.eye(6)), 6)
    6.0
    """
    check_sets(features, at_least=1)
    count, width = features.shape
    if count <= width:
        unit = unit_rows(np.array(features[:], np.float64))
        products = unit @ unit.T
    else:
        products = sum((unit.T @ unit for unit in map(unit_rows, blocks(features))), np.zeros((width, width)))
    return float(np.exp(_entropy(np.linalg.eigvalsh(products / count).clip(0))))


def mind(reference: Rows, candidate: Rows, projections: int = 1000, seed: int = 0) -> float:
    """3d × the mean squared Wasserstein distance along random directions (Berthet et al., 2026).

    Both sets are cut to the size of the smaller one. A shift by v gives about 3‖v‖².
    """
    check_sets(reference, candidate, at_least=1)
    count, width = min(reference.shape[0], candidate.shape[0]), reference.shape[1]
    directions = unit_rows(np.random.default_rng(seed).normal(size=(projections, width)))
    real, made = (
        np.hstack([(directions @ b.T).astype(np.float32) for b in blocks(s, count)]) for s in (reference, candidate)
    )
    real.sort()
    made.sort()
    return float(3 * width * np.square(real - made).mean(dtype=np.float64))


def clip_score(pictures: np.ndarray, prompts: np.ndarray) -> np.ndarray:
    """100 × the cosine between each picture's CLIP features and its prompt's, at least 0 (Hessel et al., 2021)."""
    check_sets(pictures, prompts, at_least=1)
    return 100 * (unit_rows(pictures) * unit_rows(prompts)).sum(axis=1, dtype=np.float64).clip(0)
