"""The handout's own charts. Those of the site name the candidates and mark the real data, which gives answers away."""

import io

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from reportgen.core.store import SavedSection
from reportgen.report.handout_sheet import Sheet
from reportgen.suites.coverage.figures import draw_map
from reportgen.suites.drawing import COLOURS, STYLE, new_figure

_CROWDED = 0.13


def _precision_and_recall(sheet: Sheet) -> Figure | None:
    if not (names := sheet.having("precision", "recall")):
        return None
    figure, axes = new_figure(2.3, 2.1)
    groups: dict[tuple[float, float], list[str]] = {}
    for name in names:
        x, y = sheet.value(name, "recall"), sheet.value(name, "precision")
        axes.plot(x, y, "o", color=COLOURS[0], clip_on=False)
        near = (place for place in groups if max(abs(place[0] - x), abs(place[1] - y)) < _CROWDED)
        groups.setdefault(next(near, (x, y)), []).append(sheet.letters[name])
    for place, letters in groups.items():
        axes.annotate(", ".join(letters), place, (5, 4), textcoords="offset points", annotation_clip=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Recall", ylabel="Precision", xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure


def _maps(saved: SavedSection, sheet: Sheet) -> Figure | None:
    files = {candidate.name: f"map-{number}" for number, candidate in enumerate(saved.evidence.candidates)}
    if not (names := [name for name in sheet.names if saved.has(f"{files[name]}.npz")]):
        return None
    columns = 2 if len(names) == 4 else min(len(names), 3)
    rows = -(-len(names) // columns)
    figure, panels = new_figure(1.9 * columns, 2.05 * rows, rows, columns, squeeze=False)
    for axes in panels.flat:
        axes.set_axis_off()
    for axes, name in zip(panels.flat, names, strict=False):
        draw_map(axes, saved.arrays(files[name]), saved.arrays("target"), saved.evidence)
        axes.set(title=sheet.alias(name), box_aspect=1)
    return figure


def chart_of(saved: SavedSection, sheet: Sheet) -> str | None:
    """As SVG, for the sections that have one."""
    with matplotlib.style.context(["default", STYLE]):
        figure = _maps(saved, sheet) if saved.section.suite == "coverage" else _precision_and_recall(sheet)
        if figure is None:
            return None
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return svg.getvalue()
