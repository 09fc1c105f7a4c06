"""The strip of frames, and the loss and gradient curves."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from reportgen.core.store import SavedSection
from reportgen.suites.drawing import Chart, labels, new_figure
from reportgen.suites.synthesis.evidence import Evidence

_GAP = 4
_COLUMNS = 3
_CEILING = 1e6


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    names = list(labels([method.name for method in saved.evidence.methods], 20).values())
    if saved.has("strip.npz"):
        yield _strip(saved, names[: len(saved.evidence.methods_in_motion)])
    caption = "The loss that was descended, as the mean over all runs."
    yield Chart("curves", _curves(saved, names, "own_loss"), "Loss against the step", caption)
    caption = "The sum of the gradient's absolute values, as the mean over all runs. Adam is given a smoothed gradient."
    yield Chart("gradients", _curves(saved, names, "absolute_gradient_sum"), "Gradient sum against the step", caption)


def _strip(saved: SavedSection[Evidence], names: list[str]) -> Chart:
    strip = saved.arrays("strip")
    if len(strip["frames"]) > 1:  # Noise does not compress, and several rows are drawn small anyway.
        strip |= {key: strip[key][..., ::2, ::2, :] for key in ("frames", "target")}
    methods, frames, height, width, _ = strip["frames"].shape
    across, down = width + _GAP, height + _GAP
    mosaic = np.zeros((methods * down - _GAP, (frames + 1) * across - _GAP, 4), np.uint8)
    for row, sequence in enumerate(strip["frames"]):
        for column, frame in enumerate([*sequence, strip["target"]]):
            tile = mosaic[row * down : row * down + height, column * across : column * across + width]
            tile[..., :3], tile[..., 3] = frame, 255
    steps = strip["steps"]
    has_same_steps = bool((steps == steps[0]).all())
    longest = steps[steps[:, -1].argmax()]
    ticks = [f"{step:,}" if has_same_steps else f"{step / longest[-1]:.0%}" for step in longest[1:]]
    strip_width = 3.7 if methods > 1 else 4.7
    figure, axes = new_figure(5, 0.55 + strip_width * min(mosaic.shape[0] / mosaic.shape[1], 1.6))
    axes.imshow(mosaic, interpolation="none")
    axes.set_xticks(np.arange(frames + 1) * across + width / 2, ["Noise", *ticks, "Target"])
    rows = [name.replace(", ", ",\n") for name in names] if methods > 1 else []
    axes.set_yticks(np.arange(len(rows)) * down + height / 2, rows)
    axes.set_xlabel("Steps taken" if has_same_steps else "Share of the steps taken")
    axes.xaxis.set_label_position("top")
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    run = saved.evidence.shown[0]
    caption = f"From noise towards the target {run.target}, in the target's own tones."
    if methods < len(saved.evidence.methods):
        caption += f" The first {methods} methods are shown."
    if run.width > width:
        caption += " These frames keep a sample of the pixels, and average none, so that noise stays visible."
    alt = f"Frames from noise to the result, beside the target, for {', '.join(names)}"
    return Chart("overview", figure, alt, caption)


def _curves(saved: SavedSection[Evidence], names: list[str], key: str) -> Figure:
    """A panel for each method, since their losses and their numbers of steps differ."""
    curves = saved.arrays("curves")
    columns = min(len(names), _COLUMNS)
    rows = math.ceil(len(names) / columns)
    figure, panels = new_figure(5.4, 2.4 if len(names) == 1 else 0.3 + 1.3 * rows, rows, columns, squeeze=False)
    for index, (axes, name) in enumerate(zip(panels.flat, names, strict=False)):
        own = curves["method"] == index
        values = np.where(np.isfinite(curves[key][own]), curves[key][own], np.nan)
        axes.plot(curves["step"][own], values.clip(max=_CEILING))
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params(axis="x", nbins=8 // columns, integer=True)
        axes.set_title(name if len(names) > 1 else "")
    for axes in panels.flat[len(names) :]:
        axes.remove()
    figure.supxlabel("Step", fontsize="medium")
    return figure
