"""The strip of frames, and the loss and gradient curves."""

from collections.abc import Iterator

import numpy as np

from reportgen.core.store import SavedSection
from reportgen.suites.drawing import Chart, legend_below, new_figure, plain_log_axis, series_style, short
from reportgen.suites.synthesis.evidence import Evidence

_GAP = 6
_FLOOR = 1e-6


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    names = [short(method.name, 24) for method in saved.evidence.methods]
    if saved.has("strip.npz"):
        yield _strip(saved, names)
    yield _curves(saved, names)


def _strip(saved: SavedSection[Evidence], names: list[str]) -> Chart:
    strip = saved.arrays("strip")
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
    labels = [f"{step:,}" if has_same_steps else f"{step / longest[-1]:.0%}" for step in longest[1:]]
    strip_width = 3.7 if methods > 1 else 4.7
    figure, axes = new_figure(5, 0.55 + strip_width * min(mosaic.shape[0] / mosaic.shape[1], 1.6))
    axes.imshow(mosaic, interpolation="none")
    axes.set_xticks(np.arange(frames + 1) * across + width / 2, ["Noise", *labels, "Target"])
    rows = [name.replace(", ", ",\n") for name in names] if methods > 1 else []
    axes.set_yticks(np.arange(len(rows)) * down + height / 2, rows)
    axes.set_xlabel("Steps taken" if has_same_steps else "Share of the steps taken")
    axes.xaxis.set_label_position("top")
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    target = saved.evidence.shown[0].target
    alt = f"Frames from noise to the result, beside the target, for {', '.join(names)}"
    return Chart("overview", figure, alt, f"From noise towards the target {target}, in the target's own tones.")


def _curves(saved: SavedSection[Evidence], names: list[str]) -> Chart:
    curves = saved.arrays("curves")
    is_comparison = len(names) > 1
    figure, panels = new_figure(height=4.4, rows=2, sharex=True)
    titles = ("Own loss" if is_comparison else "Loss", "Sum of the gradient's absolute values")
    for axes, key, title in zip(panels, ("own_loss", "absolute_gradient_sum"), titles, strict=True):
        for index, name in enumerate(names):
            own = curves["method"] == index
            values = np.where(np.isfinite(curves[key][own]), curves[key][own], np.nan)
            if is_comparison and values[0] > 0:
                values = values / values[0]
            marks = {"markevery": (index / 40, 0.2), "markersize": 4} if np.isfinite(values).all() else {}
            axes.plot(curves["step"][own], values.clip(_FLOOR, 1 / _FLOOR), label=name, **series_style(index), **marks)
        axes.set(yscale="log", title=f"{title}, relative to the start" if is_comparison else title)
        plain_log_axis(axes.yaxis)
        low, high = axes.get_ylim()
        if high / low < 100:  # Too few powers of ten to read the axis by.
            axes.yaxis.get_major_locator().set_params(subs=(1, 2, 5) if high / low > 5 else range(1, 10))
    panels[1].set_xlabel("Step")
    if is_comparison:
        legend_below(figure)
    caption = "Means over all runs, on logarithmic axes; smaller values than a millionth are drawn as that. "
    caption += "The gradient is the one that the optimizer was given, which for Adam is smoothed."
    return Chart("curves", figure, "Loss and gradient sum against the step", caption)
