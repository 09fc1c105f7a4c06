"""The second step in finding cells: whether a patch is one flat cell, several, or one that is not flat."""

from typing import NamedTuple

import numpy as np

from reportgen.suites.scm.kinds import SIDE

UNEVEN = 1.0
"""The standard deviation of shade, noise aside, up to which a cell counts as flat."""
_RAMP_LEVELS = 4
_ANGLES = np.linspace(0, np.pi, 16, endpoint=False)
_DIRECTIONS = np.stack([np.sin(_ANGLES), np.cos(_ANGLES)], axis=1).astype(np.float32)
_DIRECTION_NUMBERS = np.arange(len(_ANGLES))[:, None]
_LEAST_SIDE = 16
"""The pixels that a cut leaves on either side."""
_ROWS, _COLUMNS = np.divmod(np.arange(SIDE * SIDE), SIDE)
_BLOCKS = _ROWS // 3 * (SIDE // 3 + 1) + _COLUMNS // 3
"""Working on 3×3 blocks loses little, and takes a ninth of the time."""
_CERTAIN, _POSSIBLE = 30.0, 18.0
"""Squared z-scores of the best straight cut. Noise alone reaches the second in about one cell in a hundred."""


class Part(NamedTuple):
    places: np.ndarray
    """Indices into the flattened image."""
    shade: float
    unevenness: float = 0.0
    doubtful: bool = False
    """It may be a cell or a part of its neighbour: the pixels cannot tell."""


class _Piece(NamedTuple):
    members: np.ndarray
    """Of a patch's blocks."""
    size: float
    mean: float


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


def _best_cut(points: np.ndarray, centred: np.ndarray, weights: np.ndarray, total: float) -> tuple[float, np.ndarray]:
    """The straight line that explains most variance: that sum of squares, and the points on one side."""
    along = _DIRECTIONS @ points
    along -= along.min(axis=1, keepdims=True)
    bins = along.astype(np.intp)
    width = int(bins.max()) + 1
    keys = (bins + width * _DIRECTION_NUMBERS).ravel()
    terms = np.empty((2, *bins.shape))
    terms[0], terms[1] = centred, weights
    sums, sizes = (
        np.bincount(keys, term.ravel(), len(bins) * width).reshape(-1, width).cumsum(axis=1) for term in terms
    )
    balance = sizes * (total - sizes)
    gain = sums**2 * total / np.where(balance >= _LEAST_SIDE * (total - _LEAST_SIDE), balance, np.inf)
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
    keys = _BLOCKS[places] - _BLOCKS[places[0] // SIDE * SIDE]
    counts = np.bincount(keys)
    used = np.flatnonzero(counts > 0)
    weights = counts[used].astype(float)
    planes = (pixels, _ROWS[places], _COLUMNS[places])
    values, *position = (np.bincount(keys, plane)[used] / weights for plane in planes)
    points = np.array(position)

    def piece_of(members: np.ndarray) -> _Piece:
        size = weights[members].sum()
        return _Piece(members, size, float(values[members] @ weights[members] / size))

    pieces: list[_Piece] = []
    pending, best_single = [piece_of(np.arange(len(values)))], 0.0
    while pending:
        members, size, mean = piece = pending.pop()
        own_values, own_weights = values[members], weights[members]
        # No cut explains more than all the variation.
        variation = (own_values - mean) ** 2 @ own_weights
        if size >= 2 * _LEAST_SIDE and len(pieces) + len(pending) < 16 and variation > 0.99 * _POSSIBLE * variance:
            gain, side = _best_cut(points[:, members], (own_values - mean) * own_weights, own_weights, size)
            best_single = best_single or gain
            if gain > _POSSIBLE * variance:
                pending += [piece_of(members[side]), piece_of(members[~side])]
                continue
        pieces.append(piece)
    if len(pieces) == 1:
        return [Part(places, float(pixels.mean()))]

    def distinction(first: _Piece, second: _Piece) -> float:
        step = first.mean - second.mean
        return step**2 / variance / (1 / first.size + 1 / second.size) if abs(step) > 0.55 else 0

    # A cut may run on through a third cell, whose pieces are joined again by their shade.
    groups: list[_Piece] = []
    for piece in sorted(pieces, key=lambda piece: -piece.size):
        scores = [distinction(piece, group) for group in groups]
        if scores and min(scores) < _POSSIBLE:
            nearest = scores.index(min(scores))
            groups[nearest] = piece_of(np.concatenate([groups[nearest].members, piece.members]))
        else:
            groups.append(piece)
    overall, trend = float(pixels.mean()), _trend(points, values, weights)
    stepped = sum(group.size * (group.mean - overall) ** 2 for group in groups)
    if trend > best_single and trend + len(groups) * _POSSIBLE * variance > 0.93 * stepped:
        return [Part(places, overall, float(np.sqrt(trend / len(places))))]
    group_of_block = np.empty(len(counts), np.uint8)
    for index, group in enumerate(groups):
        group_of_block[used[group.members]] = index
    parts, group_of_pixel = [], group_of_block[keys]
    for index, group in enumerate(groups):
        weakest = min((distinction(group, larger) for larger in groups[:index]), default=np.inf)
        doubtful = index > 0 and (weakest < _CERTAIN or group.size < 0.25 * groups[0].size)
        parts.append(Part(places[group_of_pixel == index], group.mean, doubtful=bool(doubtful)))
    return parts
