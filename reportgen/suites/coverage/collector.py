"""Collecting the evidence, and saving the maps, curves and tables that go with it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from statistics import mean
from typing import Any

import numpy as np

from reportgen.suites.coverage.draws import Draw
from reportgen.suites.coverage.evidence import CandidateEvidence, Evidence, Tally
from reportgen.suites.coverage.maps import MAX_DOTS, Plane
from reportgen.suites.coverage.samples import record_samples
from reportgen.suites.coverage.settings import Settings
from reportgen.suites.recorder import Recorder

_TABLE_ROWS = 20_000
_TABLE_COORDINATES = 16
_MODES_LISTED = 8


class Collector:
    """Takes one candidate at a time, so that the distances of only one are in memory."""

    def __init__(self, settings: Settings, recorder: Recorder, sizes: Sequence[int]) -> None:
        self._settings = settings
        self._recorder = recorder
        self._target = settings.target
        self._plane = Plane.of(self._target)
        self._near = list(dict.fromkeys(settings.near))
        self._thresholds = np.union1d(np.geomspace(min(self._near) / 100, max(self._near) * 10, 120), self._near)
        third = min(filter(None, sizes), default=0) // 3
        self._prefixes = sorted({n for n in settings.prefixes or [third] if 0 < n < max(sizes)}, reverse=True)
        self._rows_per_draw = max(100, _TABLE_ROWS // len(sizes))
        self._is_table_cut = max(sizes) > self._rows_per_draw
        self._tables: defaultdict[str, defaultdict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        self._counts: list[np.ndarray] = []
        self._curves: dict[str, np.ndarray] = {}
        self._candidates: list[CandidateEvidence] = []
        self._lists_modes = len(self._target.centers) <= _MODES_LISTED

    def add_candidate(self, name: str, draws: Sequence[Draw]) -> None:
        index = len(self._counts)
        self._counts.append(np.sum([draw.mode_counts for draw in draws], axis=0))
        self._candidates.append(
            CandidateEvidence(
                name=name,
                draws=len(draws),
                counts=self._counts[-1].tolist() if self._lists_modes else [],
                whole=self._tally(draws),
                prefixes=[self._tally([draw[:count] for draw in draws]) for count in self._prefixes],
            )
        )
        self._recorder.arrays(f"map-{index}", **self._plane.map_of(draws[0], self._recorder.show_sources))
        record_samples(self._recorder, name, draws)
        self._add_curve(str(index), name, draws)
        for number, draw in enumerate(draws, 1):
            self._add_rows("modes", name, **self._mode_columns(number, draw.mode_counts))
            self._add_point_rows(name, number, draw[: self._rows_per_draw])

    def finish(self, references: Mapping[str, np.ndarray], held_out: Draw | None) -> Evidence:
        if held_out:
            self._add_curve("held_out", "held-out real points", [held_out])
        self._save_files(references.get("training"))
        target = self._target
        return Evidence(
            references={role: len(points) for role, points in references.items()},
            candidates=self._candidates,
            held_out=self._tally([held_out]) if held_out else None,
            modes=len(target.centers),
            dimension=target.dimension,
            centers=target.center_names() if self._lists_modes else [],
            shares=target.shares.tolist() if self._lists_modes else [],
            radius=target.radius,
            accept=target.accept,
            tolerance=self._settings.tolerance,
            near=self._near,
            prefixes=self._prefixes,
            contract=self._settings.contract,
        )

    def _save_files(self, training: np.ndarray | None) -> None:
        target, recorder = self._target, self._recorder
        shows_training = training is not None and recorder.show_sources and len(training) <= MAX_DOTS
        recorder.arrays(
            "target",
            centers=target.centers @ self._plane.axes,
            window=self._plane.window,
            training=self._plane.project(training) if training is not None and shows_training else np.empty((0, 2)),
            shares=target.shares,
            counts=np.array(self._counts),
        )
        cut = f" (the first {self._rows_per_draw:,} of each set; the results cover all)" if self._is_table_cut else ""
        recorder.table("points", f"Each point and its distances{cut}", self._tables["points"])
        recorder.table("modes", "Accepted points at each centre", self._tables["modes"])
        if self._curves:
            recorder.arrays("flags", thresholds=self._thresholds, **self._curves)
            recorder.table("flags", "Share near training at each threshold", self._tables["flags"])

    def _tally(self, draws: Sequence[Draw]) -> Tally:
        sizes = [len(draw) for draw in draws]
        accepted, distinct = [int(draw.accepted.sum()) for draw in draws], [draw.distinct for draw in draws]
        modes = mean(Fraction(draw.modes) for draw in draws)
        tally = Tally(
            accepted=sum(accepted), distinct=sum(distinct), n=sum(sizes), modes=float(modes), flagged=[], misses=None
        )
        if self._settings.training:
            tally.flagged = [sum(draw.flagged(near) for draw in draws) for near in self._near]
            tally.copies = sum(draw.copies() for draw in draws)
        if all(sizes):
            means = {
                "modes": modes,
                "accepted": mean(map(Fraction, accepted, sizes)),
                "distinct": mean(map(Fraction, distinct, sizes)),
            }
            gates = [gate for gate in self._settings.contract_gates() if not gate.review]
            tally.misses = [gate.metric for gate in gates if not gate.admits(means[gate.metric])]
        return tally

    def _add_curve(self, key: str, name: str, draws: Sequence[Draw]) -> None:
        if "training" in draws[0].distances and any(map(len, draws)):
            distances = np.sort(np.concatenate([draw.distances["training"] for draw in draws]))
            self._curves[key] = shares = np.searchsorted(distances, self._thresholds) / len(distances)
            self._add_rows("flags", name, threshold=self._thresholds, near_training=shares)

    def _mode_columns(self, number: int, counts: np.ndarray) -> dict[str, Any]:
        return {
            "draw": [number] * len(counts),
            "center": range(1, len(counts) + 1),
            "position": self._target.center_names(),
            "accepted": counts,
            "expected_share": self._target.shares,
        }

    def _add_point_rows(self, name: str, number: int, draw: Draw) -> None:
        self._add_rows(
            "points",
            name,
            draw=[number] * len(draw),
            point=range(1, len(draw) + 1),
            **draw.coordinates(_TABLE_COORDINATES, self._recorder.show_sources),
            center=[center + 1 if center >= 0 else None for center in draw.center.tolist()],
            accepted=draw.accepted,
            **{f"{role}_distance": values for role, values in draw.distances.items()},
        )

    def _add_rows(self, table: str, name: str, **columns: Any) -> None:
        self._tables[table]["candidate"] += [name] * len(next(iter(columns.values())))
        for key, values in columns.items():
            self._tables[table][key] += values.tolist() if isinstance(values, np.ndarray) else values
