"""The look of every figure. A suite's `figures.py` has `draw(saved)`, which yields Charts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from reportgen.core.names import elided, short_names
from reportgen.core.text import one_line

INK, MUTED, GRID = "#1f2933", "#66717e", "#dde2e8"
DARK_COLOURS = {INK: "#e4e8ee", MUTED: "#a3adba", GRID: "#3a414d"}
"""A figure is drawn once; its dark version swaps these colours. Use no other black, white or grey."""

# Okabe and Ito's colour-blind safe set, without the black and yellow that vanish on one of the two grounds.
COLOURS = ("#2a86c7", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#9a8f00")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
"""The star is kept for real images."""

STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
    "svg.hashsalt": "reportgen",
    "svg.fonttype": "none",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "text.color": INK,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "figure.constrained_layout.hspace": 0.06,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 5,
    "savefig.transparent": True,
    "savefig.dpi": 160,
}


@dataclass(frozen=True)
class Chart:
    name: str
    figure: Figure
    alt: str
    caption: str


def new_figure(
    width: float = 4.8, height: float = 3.2, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes. Up to about five inches wide, its text stays readable on a phone."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def series_style(index: int) -> dict[str, str]:
    """A colour and a marker, so that no series is told apart by colour alone."""
    turn, place = divmod(index, len(COLOURS))  # Each turn pairs them anew.
    return {"color": COLOURS[place], "marker": MARKERS[(place + turn) % len(MARKERS)]}


def _for_legend(text: str) -> str:
    return f" {text}" if text.startswith("_") else text  # Legends drop labels that start with "_".


def short(name: str, width: int = 28) -> str:
    """One text of a user's, fit for a title. Names that stand side by side need `labels`."""
    return _for_legend(elided(one_line(name), width))


def labels(names: Iterable[str], width: int = 28) -> dict[str, str]:
    """By name, the part that differs from the others, fit for a legend or a tick."""
    return {name: _for_legend(text) for name, text in short_names(names, width).items()}


def legend_below(figure: Figure, columns: int = 2) -> None:
    """One legend under the axes, in as many of the columns as fit, with the figure grown to hold it."""
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    for count in range(columns, 0, -1):
        legend = figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=count)
        width = legend.get_window_extent().width / figure.dpi + 0.2
        if width <= figure.get_figwidth() or count == 1:
            break
        legend.remove()
    height = figure.get_figheight() + 0.2 * math.ceil(len(entries) / count)
    figure.set_size_inches(max(figure.get_figwidth(), width), height)


def plain_log_axis(axis: Any) -> None:
    """Label a logarithmic axis with plain numbers: its default labels need the maths text that is switched off."""
    axis.set_major_formatter(lambda value, _: f"{value:g}")
    axis.set_minor_formatter("")
