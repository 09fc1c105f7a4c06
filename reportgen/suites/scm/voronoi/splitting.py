"""The second step in finding cells: whether a patch is one flat cell, several, or one that is not flat."""

from typing import NamedTuple

import numpy as np

from reportgen.suites.scm.kinds import SIDE

UNEVEN = 1.0
"""The standard deviation of shade, noise aside, up to which a cell counts as flat."""
_RAMP_LEVELS = 4
_ANGLES = np.linspace(0, np.pi, 16, endpoint=False)
_DIRECTIONS = np.stack([np.sin(_ANGLES), np.cos(_ANGLES)], axis=1).astype(np.float32)
_CERTAIN, _POSSIBLE = 30.0, 18.0
"""Squared z-scores of the best straight cut. Noise alone reaches the second in about one cell in a hundred."""


class Part(NamedTuple):
    places: np.ndarray
    """Indices into the flattened image."""
    shade: float
    unevenness: float = 0.0
    doubtful: bool = False
    """It may be a cell or a part of its neighbour: the pixels cannot tell."""


def split_exact(places: np.ndarray, values: np.ndarray, solid: np.ndarray, sharp: bool) -> list[Part]:
    """Without noise, every level that fills an area is a cell, unless the levels form a ramp."""
    counts = np.bincount(values)
    filled = np.bincount(values[solid], minlength=len(counts))
    if sharp:
        in_ramp = (filled > 0) | (counts >= max(0.02 * counts.max(), 4))
    else:  # Blur leaves ramps too, but only as a rim round one plateau or between two.
        in_ramp = (counts >= max(0.2 * counts.max(), 15)) & (counts.max() < 0.36 * len(values))
    if b"\1" * _RAMP_LEVELS in in_ramp.tobytes():
        return [Part(places, float(values.mean()), float(np.flatnonzero(in_ramp).std()))]
    levels = np.flatnonzero((filled >= 4) & (filled >= 0.12 * counts))
    if len(levels) < 2:
        return [Part(places, float(levels[0] if len(levels) else counts.argmax()))]
    return [Part(places[values == level], float(level), doubtful=filled[level] < 20) for level in levels]


def _best_cut(points: np.ndarray, values: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The straight line that explains most variance: that sum of squares, and the points on one side."""
    along = _DIRECTIONS @ points
    bins = (along - along.min(axis=1, keepdims=True)).astype(np.intp)
    width = int(bins.max()) + 1
    keys = (bins + width * np.arange(len(bins))[:, None]).ravel()
    total = weights.sum()
    centred = (values - values @ weights / total) * weights
    sums, sizes = (
        np.bincount(keys, np.tile(term, len(bins)), len(bins) * width).reshape(-1, width).cumsum(axis=1)
        for term in (centred, weights)
    )
    gain = sums**2 * total / np.maximum(sizes * (total - sizes), 1) * (np.minimum(sizes, total - sizes) >= 16)
    direction, offset = divmod(int(gain.argmax()), width)
    return float(gain[direction, offset]), bins[direction] <= offset


def _trend(points: np.ndarray, values: np.ndarray, weights: np.ndarray) -> float:
    """The sum of squares that a tilted plane explains."""
    centred = points - (points @ weights / weights.sum())[:, None]
    weighted = centred * weights
    moments = weighted @ values
    return float(moments @ np.linalg.solve(weighted @ centred.T + np.eye(2), moments))


def split_noisy(places: np.ndarray, pixels: np.ndarray, variance: float) -> list[Part]:
    """Cut a patch along straight lines while that explains more than noise would, as cells meet in straight lines.

    `variance` is that of the noise, as it acts on means over many pixels.
    """
    # Working on 3×3 blocks loses little, and takes a ninth of the time.
    rows, columns = np.divmod(places, SIDE)
    _, block = np.unique(rows // 3 * SIDE + columns // 3, return_inverse=True)
    weights = np.bincount(block).astype(float)
    values, *position = (np.bincount(block, term) / weights for term in (pixels, rows, columns))
    points = np.array(position)

    def mean(members: np.ndarray) -> float:
        return float(values[members] @ weights[members] / weights[members].sum())

    pieces: list[np.ndarray] = []
    pending, best_single = [np.arange(len(values))], 0.0
    while pending:
        members = pending.pop()
        gain, side = _best_cut(points[:, members], values[members], weights[members])
        best_single = best_single or gain
        if gain > _POSSIBLE * variance and len(pieces) + len(pending) < 16:
            pending += [members[side], members[~side]]
        else:
            pieces.append(members)
    if len(pieces) == 1:
        return [Part(places, float(pixels.mean()))]

    def distinction(first: np.ndarray, second: np.ndarray) -> float:
        step = mean(first) - mean(second)
        return step**2 / variance / (1 / weights[first].sum() + 1 / weights[second].sum()) if abs(step) > 0.55 else 0

    # A cut may run on through a third cell, whose pieces are joined again by their shade.
    groups: list[np.ndarray] = []
    for piece in sorted(pieces, key=lambda members: -weights[members].sum()):
        scores = [distinction(piece, group) for group in groups]
        if scores and min(scores) < _POSSIBLE:
            nearest = int(np.argmin(scores))
            groups[nearest] = np.concatenate([groups[nearest], piece])
        else:
            groups.append(piece)
    overall, trend = float(pixels.mean()), _trend(points, values, weights)
    stepped = sum(weights[group].sum() * (mean(group) - overall) ** 2 for group in groups)
    if trend > best_single and trend + len(groups) * _POSSIBLE * variance > 0.93 * stepped:
        return [Part(places, overall, float(np.sqrt(trend / len(places))))]
    parts = []
    for index, group in enumerate(groups):
        weakest = min((distinction(group, larger) for larger in groups[:index]), default=np.inf)
        size = weights[group].sum()
        doubtful = index > 0 and (weakest < _CERTAIN or size < 0.25 * weights[groups[0]].sum())
        parts.append(Part(places[np.isin(block, group, kind="table")], mean(group), doubtful=bool(doubtful)))
    return parts
