"""A candidate's points for the sample explorer."""

from collections.abc import Sequence

import numpy as np

from reportgen.core.results import EXPLORER_CAP
from reportgen.suites.checks import REFERENCE_COPIES, TRAINING_COPIES
from reportgen.suites.coverage.draws import EXACT, Draw
from reportgen.suites.explorer import Order, Samples
from reportgen.suites.explorer_draws import flagged_part
from reportgen.suites.recorder import Recorder

_COORDINATES, _EXTREMES = 3, 12
_CROWDING = "share of its mode"
"""No single point misses a mode. The points that are missing there are those that crowd another."""
_FAILING: dict[str, str | Order] = {
    "accepted": "rejected",
    "failed": "failed",
    "distinct": "repeat",
    "separated": "repeat at tolerance",
    "near_training": "near training",
    "exact_copies": "training copy",
    REFERENCE_COPIES: "development copy",
    **dict.fromkeys(("modes", "balance", "balance_p"), Order(_CROWDING)),
    "ring_residual": Order("ring residual"),
    "center_distance": Order("centre distance"),
    "training_distance": Order("training distance", descending=False),
    "development_distance": Order("development distance", descending=False),
    TRAINING_COPIES: Order("training distance", descending=False),
}


def _flags(draw: Draw) -> dict[str, np.ndarray]:
    def all_but(rows: np.ndarray) -> np.ndarray:
        others = draw.usable
        others[rows] = False
        return others

    firsts = np.full(draw.identity.max(initial=0) + 1, len(draw))
    np.minimum.at(firsts, draw.identity[draw.usable], np.flatnonzero(draw.usable))
    flags = {"rejected": ~draw.accepted, "failed": ~draw.usable, "repeat": all_but(firsts[firsts < len(draw)])}
    if any(metric.key == "separated" for metric in draw.settings.wanted_metrics()):
        flags["repeat at tolerance"] = all_but(draw.separated)
    if "training" in draw.distances:
        flags["near training"] = draw.distances["training"] < draw.settings.near[0]
    return flags | {f"{role} copy": values <= EXACT for role, values in draw.distances.items() if role != "center"}


def _samples_of(recorder: Recorder, draw: Draw) -> Samples:
    """A set may have millions of points, so the explorer is offered only those that it could come to hold."""
    flags = _flags(draw)
    scores = {"ring residual": draw.residuals} | {
        f"{role.replace('center', 'centre')} distance": own for role, own in draw.distances.items()
    }
    shares = draw.mode_counts / max(1, draw.mode_counts.sum())
    order = np.random.default_rng(recorder.seed).permutation(len(draw))
    parts = [order[:EXPLORER_CAP], *(order[flag[order]][: 2 * EXPLORER_CAP] for flag in flags.values())]
    if len(draw) > EXPLORER_CAP:
        parts += [np.argpartition(sign * own, _EXTREMES)[:_EXTREMES] for own in scores.values() for sign in (1, -1)]
    drawn = np.array([*dict.fromkeys(np.concatenate(parts).tolist())])
    rows = np.sort(drawn)
    offered, centers = draw[rows], draw.target.center_names()
    return Samples(
        names=[f"point {row + 1}" for row in rows.tolist()],
        columns={
            **offered.coordinates(_COORDINATES, recorder.show_sources),
            "nearest centre": [centers[center] if center >= 0 else None for center in offered.center.tolist()],
            **{heading: values[rows] for heading, values in (scores | flags).items()},
            _CROWDING: np.where(offered.accepted, shares[offered.center], np.nan),
        },
        failing=_FAILING,
        draw=np.searchsorted(rows, drawn).tolist(),
        total=len(draw),
        flagged={heading: int(flag.sum()) for heading, flag in flags.items()},
    )


def record_samples(recorder: Recorder, name: str, draws: Sequence[Draw]) -> None:
    if recorder.is_kept and len(draws[0]):
        later = [flagged_part(_samples_of(recorder, draw), n) for n, draw in enumerate(draws[1:], 2) if len(draw)]
        recorder.samples(name, _samples_of(recorder, draws[0]), later)
