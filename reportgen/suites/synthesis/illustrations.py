"""The pictures and curves that the page shows."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PIL import Image

from reportgen.inputs.thumbnails import contact_sheet
from reportgen.suites.recorder import Recorder
from reportgen.suites.synthesis.descent import FRAMES, curve_steps, frame_steps
from reportgen.suites.synthesis.evidence import LARGEST_SIDE, METHODS_IN_MOTION, PIXELS_IN_VIEW, ShownRun
from reportgen.suites.synthesis.methods import Method
from reportgen.suites.synthesis.runs import Job, Run
from reportgen.suites.synthesis.targets import Target

_MOST_SHOWN, _MOST_PICTURES = 6, 21
_SMALL_SIDE = 112
_STRIP = [0, 4, 7, 10, 14, FRAMES - 1]
_FRAME_MILLISECONDS, _LAST_FRAME_MILLISECONDS = 140, 2000


def _zoom(pixels: np.ndarray) -> int:
    return max(1, _SMALL_SIDE // max(pixels.shape[:2]))


def _middle(pixels: np.ndarray) -> np.ndarray:
    top, left = (max(0, (side - LARGEST_SIDE) // 2) for side in pixels.shape[:2])
    return pixels[top : top + LARGEST_SIDE, left : left + LARGEST_SIDE]


def at_own_size(pixels: np.ndarray) -> Image.Image:
    """Never shrunk, which would average noise away. A small picture is enlarged by a whole factor, a huge one cut."""
    return Image.fromarray(_middle(pixels).repeat(_zoom(pixels), 0).repeat(_zoom(pixels), 1))


def _small(pixels: np.ndarray) -> np.ndarray:
    """Picks pixels and does not average them, so that noise stays as strong as it is."""
    height, width = (max(1, round(side * _SMALL_SIDE / max(pixels.shape[:2]))) for side in pixels.shape[:2])
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST))


def shown_jobs(targets: Sequence[Target], draws: Sequence[tuple[int, int]], methods: int, seed: int) -> list[Job]:
    """A seeded random draw of targets, as many as a page has room for. One method also shows its other starts."""
    if not targets:
        return []
    largest = max(_middle(target.pixels)[..., 0].size for target in targets)
    room = int(np.clip(min(_MOST_PICTURES, PIXELS_IN_VIEW // largest) // (methods + 1), 1, _MOST_SHOWN))
    chosen = sorted(np.random.default_rng(seed).permutation(len(targets))[:room])
    return [
        Job(targets[index], *draw) for index in chosen for draw in draws[: room // len(chosen) if methods == 1 else 1]
    ]


class Illustrations:
    """Keeps what is worth showing as the runs go by, so that memory does not grow with their pictures."""

    def __init__(self, shown: list[Job], methods: Sequence[Method], recorder: Recorder) -> None:
        self._shown, self._methods, self._recorder = shown, methods, recorder
        self._frames: dict[int, list[np.ndarray]] = {}
        self._curves: list[list[np.ndarray]] = [[] for _ in methods]
        self._ssim: defaultdict[Job, list[float | None]] = defaultdict(list)

    def add(self, method: int, run: Run, ssim: float | None) -> None:
        """Methods come in order. The first shown job must lead its batch, since only that one's frames are kept."""
        self._curves[method].append(run.curves)
        if run.job in self._shown:
            column = self._shown.index(run.job)
            self._recorder.picture(f"shown-{method}-{column}.png", at_own_size(run.picture), of=[run.job.target.pixels])
            self._ssim[run.job].append(None if ssim is None or math.isnan(ssim) else ssim)
            if column == 0 and method < METHODS_IN_MOTION:
                self._frames[method] = [_small(frame) for frame in run.frames]

    def described(self, draws: Sequence[tuple[int, int]]) -> list[ShownRun]:
        return [
            ShownRun(
                target=job.target.name,
                draw=draws.index((job.seed, job.start)) + 1,
                width=job.target.pixels.shape[1],
                height=job.target.pixels.shape[0],
                zoom=_zoom(job.target.pixels),
                is_cut=max(job.target.pixels.shape[:2]) > LARGEST_SIDE,
                ssim=self._ssim[job],
            )
            for job in self._shown
        ]

    def save(self, names: Sequence[str]) -> None:
        self._save_curves(names)
        if not self._shown:
            return
        for column, job in enumerate(self._shown):
            pixels = job.target.pixels
            self._recorder.picture(f"shown-target-{column}.png", at_own_size(pixels), of=[pixels])
        target = _small(self._shown[0].target.pixels)
        frames = np.array(list(self._frames.values()))
        steps = np.array([frame_steps(method.steps)[_STRIP] for method in self._methods[: len(frames)]])
        self._recorder.arrays("strip", frames=frames[:, _STRIP], steps=steps, target=target)
        self._save_animation(frames, target)

    def _save_animation(self, frames: np.ndarray, target: np.ndarray) -> None:
        first, *others = (contact_sheet([*frames[:, frame], target], side=_SMALL_SIDE) for frame in range(FRAMES))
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
