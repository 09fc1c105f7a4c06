"""The charts of the coverage suite."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from reportgen.core.decisions import best_few, in_rank_order
from reportgen.core.intervals import interval_of
from reportgen.core.store import SavedSection
from reportgen.suites.coverage.evidence import Evidence
from reportgen.suites.coverage.findings import Findings
from reportgen.suites.drawing import (
    COLOURS,
    GRID,
    INK,
    MUTED,
    Chart,
    labels,
    legend_below,
    new_figure,
    plain_log_axis,
    series_style,
)

_BLUE, _ORANGE, _RED = COLOURS[0], COLOURS[1], COLOURS[3]
# Both ends of each ramp show on a light and on a dark page.
_DENSITY = LinearSegmentedColormap.from_list("density", [f"{_BLUE}50", _BLUE, _ORANGE])
_SHARE = LinearSegmentedColormap.from_list("share", [f"{_BLUE}14", _BLUE])
_MAX_ROWS, _MAX_CURVES = 20, 8
_MAPS_FIRST, _MAPS_IN_ALL = 9, 45
_MAX_OUTLINES = 200


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    order = in_rank_order(saved.results, saved.section)
    mapped = [name for name in order if saved.has(f"map-{saved.evidence.numbers[name]}.npz")]
    first = [name for name in best_few(saved.results, saved.section, _MAPS_FIRST) if name in mapped] or mapped[:1]
    yield _maps(saved, "overview", first, 1 if len(first) == 1 else 2 if len(first) in (2, 4) else 3)
    if not saved.evidence.centers:
        yield _mode_shares(saved, order[:_MAX_ROWS])
    if saved.has("flags.npz"):
        yield _flag_curves(saved, best_few(saved.results, saved.section, _MAX_CURVES))
    replicated = {candidate.name for candidate in Findings(saved).replicated}
    if replicated:
        yield _draws(saved, [name for name in order if name in replicated][:_MAX_CURVES], len(replicated))
    if others := [name for name in mapped if name not in first][: _MAPS_IN_ALL - len(first)]:
        yield _maps(saved, "other-maps", others, 4)
    yield replace(
        _maps(saved, "brief", mapped[:2], 2, inches=3.4),
        caption="Blue is where the points fall; real points lie round the centres.",
    )


def _part(drawn: int, total: int) -> str:
    return f" Drawn are {drawn} of the {total} sets, in the order of the ranking." if drawn < total else ""


def _maps(saved: SavedSection[Evidence], chart: str, names: list[str], columns: int, inches: float = 4.8) -> Chart:
    evidence, target = saved.evidence, saved.arrays("target")
    maps = [saved.arrays(f"map-{evidence.numbers[name]}") for name in names]
    rows = math.ceil(len(maps) / columns)
    # The panels are placed by hand: a layout engine and ticks would take most of the time.
    cell, gap, heading = inches / columns, 0.15, 0.34
    side = min(cell - 0.08, 3.8)
    height = rows * (side + heading + gap)
    figure, titles = Figure(figsize=(inches, height)), labels(evidence.numbers, int(side * 18))
    for index, (name, points) in enumerate(zip(names, maps, strict=True)):
        row, column = divmod(index, columns)
        left, bottom = column * cell + (cell - side) / 2, (rows - 1 - row) * (side + heading + gap) + gap
        axes = figure.add_axes((left / inches, bottom / height, side / inches, side / height))
        draw_map(axes, points, target, evidence)
        width = int(side * 13)
        lines = textwrap.wrap(titles[name], width)
        lines = lines if len(lines) <= 2 else [titles[name][:width], titles[name][width:]]
        axes.text(0, 1.025, "\n".join(lines), transform=axes.transAxes, va="bottom", fontsize=8.5)
    alt = "One map for each candidate, showing its points among the centres and their rings"
    return Chart(chart, figure, alt, _map_caption(evidence, maps, target) + _part(len(maps), len(evidence.candidates)))


def _outlines(centers: np.ndarray, radius: float, target: dict[str, np.ndarray], dimension: int) -> np.ndarray:
    if dimension == 1:
        edges = np.concatenate([centers[:, 0] - radius, centers[:, 0] + radius])
        return np.array([[(edge, y) for y in target["window"][1]] for edge in edges])
    angles = np.linspace(0, 2 * np.pi, 41)
    return centers[:, None] + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def draw_map(axes: Any, points: dict[str, np.ndarray], target: dict[str, np.ndarray], evidence: Evidence) -> None:
    (left, right), (bottom, top) = target["window"]
    axes.set_axis_off()
    axes.plot([left, right, right, left, left], [bottom, bottom, top, top, bottom], color=GRID, lw=1, clip_on=False)
    if len(target["centers"]) <= _MAX_OUTLINES:
        for radius, dashes in ((evidence.accept, (0, (3, 2))), (evidence.radius, "-")):
            outlines = _outlines(target["centers"], radius, target, evidence.dimension)
            colour = INK if "grid" in points else MUTED
            axes.add_collection(LineCollection(list(outlines), colors=colour, linewidths=0.5, linestyles=dashes))
    if "grid" in points:
        density = np.ma.masked_equal(np.sqrt(points["grid"] / max(points["grid"].max(), 1)), 0)
        shown = {"origin": "lower", "interpolation": "none", "aspect": "auto"}
        axes.imshow(_DENSITY(density), extent=(left, right, bottom, top), **shown)
    else:
        size = np.interp(points["repeats"].sum(), (30, 200, 1500), (11, 6, 2)) * np.minimum(points["repeats"] ** 0.5, 6)
        kept = points["accepted"]
        many = {"rasterized": len(kept) > 200, "zorder": 3}
        axes.scatter(*points["dots"][kept].T, s=size[kept], color=_BLUE, linewidths=0, alpha=0.85, **many)
        if not kept.all():
            axes.scatter(*points["dots"][~kept].T, s=size[~kept] * 1.3, color=_RED, marker="x", linewidths=0.9, **many)
    if len(target["training"]):
        crowded = len(target["training"]) > 200
        axes.plot(
            *target["training"].T, ".", color=INK, markersize=2.2, markeredgewidth=0, zorder=4, rasterized=crowded
        )
    withheld = int(points.get("withheld", 0))
    if withheld and not len(points["dots"]):
        axes.text(0.5, 0.5, "copies,\nwithheld", transform=axes.transAxes, ha="center", va="center", fontsize=8)
    elif points["unseen"]:
        note = f"{points['unseen']:,} {'withheld' if withheld == points['unseen'] else 'not in view'}"
        axes.annotate(note, (1, 0), (0, -2), "axes fraction", "offset points", ha="right", va="top", fontsize=7)
    axes.set(xlim=(left, right), ylim=(bottom, top))


def _map_caption(evidence: Evidence, maps: list[dict[str, np.ndarray]], target: dict[str, np.ndarray]) -> str:
    outlined = len(target["centers"]) <= _MAX_OUTLINES
    (left, right), (bottom, top) = target["window"]
    sentences = {
        "Blue dots are accepted points, larger where they repeat; crosses are rejected.": any(
            "dots" in m for m in maps
        ),
        "Large sets are drawn as a density, on a square-root scale from pale blue to orange, the set's "
        "fullest cell.": any("grid" in m for m in maps),
        "Solid lines mark where real points lie.": outlined and evidence.radius,
        "Dashed lines mark the limit of acceptance.": outlined,
        "Pinpoints are the training set.": len(target["training"]),
        f"Each map spans {left:.3g} to {right:.3g} across and {bottom:.3g} to {top:.3g} up.": evidence.dimension == 2,
        f"Each map spans {left:.3g} to {right:.3g}; points rise in the order of the file.": evidence.dimension == 1,
        "Points are projected on the plane in which the centres spread most, so they look nearer than they are.": (
            evidence.dimension > 2
        ),
        "Of several draws, the first is shown.": any(c.draws > 1 for c in evidence.candidates),
        "Points not in view lie further out, or failed.": any(m["unseen"] > m.get("withheld", 0) for m in maps),
        "Copies of training or development points are withheld.": any(m.get("withheld") for m in maps),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _mode_shares(saved: SavedSection[Evidence], names: list[str]) -> Chart:
    target = saved.arrays("target")
    numbers, ticks = saved.evidence.numbers, labels(saved.evidence.numbers, 20)
    counts = target["counts"][[numbers[name] for name in names]]
    ratios = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1) / target["shares"]
    figure, axes = new_figure(height=1.3 + 0.26 * len(names))
    extent = (0.5, counts.shape[1] + 0.5, len(names) - 0.5, -0.5)
    image = axes.imshow(ratios, cmap=_SHARE, vmin=0, vmax=2, aspect="auto", extent=extent, interpolation="nearest")
    rows, columns = np.nonzero(counts == 0)
    axes.plot(columns + 1, rows, "x", color=_RED, markersize=4, rasterized=len(rows) > 500)
    axes.set_yticks(range(len(names)), [ticks[name] for name in names])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Centre, in the order given")
    axes.grid(False)
    bar = figure.colorbar(image, location="bottom", aspect=35, ticks=[0, 1, 2])
    bar.set_ticklabels(["none", "as expected", "2× or more"])
    caption = "Each centre's share of the accepted points, against its expected share. A cross marks a missed mode."
    caption += _part(len(names), len(numbers))
    return Chart("modes", figure, "A grid of candidates against centres, shaded by the share of points", caption)


def _flag_curves(saved: SavedSection[Evidence], names: list[str]) -> Chart:
    curves = saved.arrays("flags")
    thresholds = curves["thresholds"]
    figure, axes = new_figure(height=2.9)
    numbers, legend = saved.evidence.numbers, labels(saved.evidence.numbers, 26)
    for index, name in enumerate(names):
        if (key := str(numbers[name])) in curves:
            weight = 1.8 if name in saved.section.genuine else 1
            style = {"markevery": (2 * index % 16, 16), "markersize": 4, "linewidth": weight, **series_style(index)}
            axes.plot(thresholds, curves[key], label=legend[name], **style)
    caption = "The share of points flagged, at every threshold. Dotted lines mark the plan's thresholds."
    if "held_out" in curves:
        axes.plot(thresholds, curves["held_out"], "--", color=INK, linewidth=2, label="held-out real points")
        caption += " A curve far to the left of the dashed one lies closer to the training set than new real data does."
    caption += _part(len(names), len(numbers))
    for near in saved.evidence.near:
        axes.axvline(near, color=MUTED, linestyle=":", linewidth=1)
        axes.text(near, 1.05, f"{near:g}", ha="center", va="bottom", fontsize=8)
    axes.set(xscale="log", xlim=thresholds[[0, -1]], ylim=(-0.03, 1.04))
    axes.set(xlabel="Threshold: distance to the nearest training point", ylabel="Points flagged")
    plain_log_axis(axes.xaxis)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure)
    return Chart("flags", figure, "Rising curves of the share flagged against the threshold, one for each set", caption)


def _draws(saved: SavedSection[Evidence], names: list[str], total: int) -> Chart:
    keys = ("ring_residual", "accepted", "modes", "near_training" if saved.has("flags.npz") else "distinct")
    figure, panels = new_figure(height=1.3 + 0.7 * len(names), rows=2, columns=2, sharey=True)
    for axes, key in zip(panels.flat, keys, strict=True):
        metric = saved.section.metrics[key]
        for row, name in enumerate(names):
            found = saved.find(name, key)
            if found and (interval := interval_of(found)):
                heights = row - np.linspace(0.12, 0.38, len(found.draws))
                axes.plot(found.draws, heights, "o", color=_BLUE, markersize=3.5, markeredgewidth=0)
                axes.plot(interval, [row + 0.1] * 2, color=INK)
                axes.plot(found.value, row + 0.1, "D", color=INK, markersize=4)
        axes.set_title(metric.label)
        axes.grid(False, axis="y")
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=metric.kind == "count", min_n_ticks=1))
        if metric.kind == "share":
            axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ticks = labels(saved.evidence.numbers, 18)
    panels[0, 0].set_yticks(range(len(names)), [ticks[name] for name in names])
    panels[0, 0].set_ylim(len(names) - 0.5, -0.6)
    caption = (
        "Blue dots are single draws. The diamond is their mean and the bar its 95% interval, which is approximate "
        "where the draws crowd against a limit." + _part(len(names), total)
    )
    return Chart("draws", figure, "The value in each draw, and the mean with its interval, for four metrics", caption)
