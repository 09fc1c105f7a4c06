"""The pictures and curves that the page shows."""

from collections.abc import Sequence

import numpy as np

from reportgen.inputs.thumbnails import contact_sheet, thumbnail
from reportgen.suites.recorder import Recorder
from reportgen.suites.synthesis.descent import FRAMES, curve_steps, frame_steps
from reportgen.suites.synthesis.methods import Method
from reportgen.suites.synthesis.runs import Job, Run
from reportgen.suites.synthesis.targets import Target

_COLUMNS = 6
_SIDE = 112
_STRIP = [0, 4, 7, 10, 14, FRAMES - 1]
_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 140, 2000


def shown_jobs(targets: Sequence[Target], draws: Sequence[tuple[int, int]], seed: int) -> list[Job]:
    """A seeded random draw of targets, with as many of their starts as there is room for."""
    chosen = sorted(np.random.default_rng(seed).permutation(len(targets))[:_COLUMNS])
    return [Job(targets[index], *draw) for index in chosen for draw in draws[: _COLUMNS // len(chosen)]]


class Illustrations:
    """Keeps what is worth showing as the runs go by, so that memory does not grow with their pictures."""

    def __init__(self, shown: list[Job], methods: Sequence[Method], recorder: Recorder) -> None:
        self._shown, self._methods, self._recorder = shown, methods, recorder
        self._frames: dict[int, list[np.ndarray]] = {}
        self._curves: list[list[np.ndarray]] = [[] for _ in methods]

    def add(self, method: int, run: Run) -> None:
        """The first shown job must lead its batch, since only that one's frames are kept."""
        self._curves[method].append(run.curves)
        if run.job in self._shown:
            column = self._shown.index(run.job)
            self._recorder.picture(
                f"shown-{method}-{column}.png", thumbnail(run.picture, _SIDE), of=[run.job.target.pixels]
            )
            if column == 0:
                self._frames[method] = [np.asarray(thumbnail(frame, _SIDE)) for frame in run.frames]

    def save(self, names: Sequence[str]) -> None:
        self._save_curves(names)
        if not self._shown:
            return
        for column, job in enumerate(self._shown):
            pixels = job.target.pixels
            self._recorder.picture(f"shown-target-{column}.png", thumbnail(pixels, _SIDE), of=[pixels])
        target = np.asarray(thumbnail(self._shown[0].target.pixels, _SIDE))
        frames = np.array(list(self._frames.values()))
        steps = np.array([frame_steps(method.steps)[_STRIP] for method in self._methods])
        self._recorder.arrays("strip", frames=frames[:, _STRIP], steps=steps, target=target)
        self._save_animation(frames, target)

    def _save_animation(self, frames: np.ndarray, target: np.ndarray) -> None:
        columns = min(len(frames) + 1, 7)
        first, *others = (contact_sheet([*frames[:, frame], target], columns, _SIDE) for frame in range(FRAMES))
        durations = [_FRAME_MILLISECONDS] * (FRAMES - 1) + [_LAST_FRAME_MILLISECONDS]
        self._recorder.picture(
            "descent.gif",
            first,
            of=[self._shown[0].target.pixels],
            save_all=True,
            append_images=others,
            duration=durations,
            loop=0,
            disposal=2,
        )

    def _save_curves(self, names: Sequence[str]) -> None:
        steps = [curve_steps(method.steps) for method in self._methods]
        with np.errstate(invalid="ignore"):  # Runs that diverged hold infinities of both signs.
            means = np.concatenate([np.mean(curves, 0, np.float64) for curves in self._curves], axis=1)
        method = np.repeat(np.arange(len(steps)), list(map(len, steps)))
        columns = {"step": np.concatenate(steps), "own_loss": means[0], "gradient_sum": means[1]}
        columns["absolute_gradient_sum"] = means[2]
        self._recorder.arrays("curves", method=method, **columns)
        title = "Loss and gradient sums by step, as means over the runs"
        self._recorder.table("curves", title, {"method": [names[index] for index in method.tolist()], **columns})
