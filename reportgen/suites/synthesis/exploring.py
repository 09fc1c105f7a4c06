"""Handing each row's runs to the sample explorer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from reportgen.suites.explorer import Order, Samples
from reportgen.suites.recorder import Recorder
from reportgen.suites.synthesis.context import MeanOverRuns, ScoredRun


class Exploring:
    """Keeps the results on disk until their rows are complete, since there may be 50,000."""

    def __init__(self, recorder: Recorder, means: Mapping[str, MeanOverRuns], scratch: Path) -> None:
        self._recorder, self._means, self._scratch = recorder, means, scratch

    def _path(self, run: ScoredRun) -> Path:
        return self._scratch / f"{run.file_name}.npy"

    def keep(self, run: ScoredRun, picture: np.ndarray) -> None:
        if self._recorder.is_kept and run.file_name:
            np.save(self._path(run), picture)

    def hand_over(self, name: str, runs: Sequence[ScoredRun]) -> None:
        def results(rows: list[int]) -> Iterator[tuple[int, np.ndarray]]:
            return ((row, np.load(self._path(runs[row]))) for row in rows)

        about = self._recorder.section.metrics
        noises = [f"seed {run.job.seed}, start {run.job.start + 1}" for run in runs]
        scores = {about[key].label: [run.scores[mean] for run in runs] for key, mean in self._means.items()}
        diverged = [any(score is not None and math.isnan(score) for score in run.scores.values()) for run in runs]
        samples = Samples(
            names=[run.job.target.name for run in runs],
            keys=[f"{run.job.target.name} {noise}" for run, noise in zip(runs, noises, strict=True)],
            pictures=results,
            columns={
                **scores,
                "Noise": noises if len(set(noises)) > 1 else [],
                "Diverged": diverged if any(diverged) else [],
            },
            failing={key: Order(about[key].label, descending=about[key].better != "higher") for key in self._means},
            private=lambda rows: [not runs[row].file_name for row in rows],
            sources={"Its target": lambda rows: ((row, runs[row].job.target.pixels) for row in rows)},
        )
        self._recorder.samples(name, samples)
