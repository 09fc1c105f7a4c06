"""The look of every figure. A suite's `figures.py` has `draw(saved)`, which yields Charts."""

import math
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from reportgen.core.text import one_line

INK, MUTED, GRID = "#1f2933", "#66717e", "#dde2e8"
DARK_COLOURS = {INK: "#e4e8ee", MUTED: "#a3adba", GRID: "#3a414d"}
"""A figure is drawn once; its dark version swaps these colours. Use no other black, white or grey."""

# Okabe and Ito's colour-blind safe set, without the black and yellow that vanish on one of the two grounds.
COLOURS = ("#2a86c7", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#9a8f00")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")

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
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def short(name: str, width: int = 28) -> str:
    """A user's name, fit for a legend or a tick."""
    name = one_line(name)
    text = name if len(name) <= width else f"{name[: width // 2 - 1]}…{name[-(width // 2) :]}"
    return f" {text}" if text.startswith("_") else text  # Legends drop labels that start with "_".


def legend_below(figure: Figure, columns: int = 2) -> None:
    """One legend under the axes, with the figure grown to hold it."""
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(entries) / columns))
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def plain_log_axis(axis: Any) -> None:
    """Label a logarithmic axis with plain numbers: its default labels need the maths text that is switched off."""
    axis.set_major_formatter(lambda value, _: f"{value:g}")
    axis.set_minor_formatter("")
