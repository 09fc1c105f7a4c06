"""The charts of whether samples show the class that was asked for."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import ListedColormap, to_rgba

from reportgen.core.store import SavedSection
from reportgen.suites.drawing import COLOURS, GRID, Chart, new_figure, short
from reportgen.suites.images.classes.evidence import CandidateClasses
from reportgen.suites.images.evidence import Evidence

_RIGHT, _WRONG = COLOURS[0], COLOURS[3]
_CELL, _NAME_WIDTH = 0.27, 16


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    if (evidence := saved.evidence.conditioning) and evidence.real:
        for name in evidence.featured(saved):
            yield _confusion(name, evidence.candidates[name], evidence.real.class_count)


def _confusion(name: str, own: CandidateClasses, class_count: int) -> Chart:
    matrix = own.matrix
    shares, columns = np.array(matrix.shares), [short(label, _NAME_WIDTH) for label in matrix.seen]
    is_right = np.array([[asked == seen for seen in matrix.seen] for asked in matrix.asked])
    is_partial = len(matrix.seen) < class_count
    if is_partial:
        shares = np.column_stack([shares, np.maximum(1 - shares.sum(axis=1), 0)])
        is_right, columns = np.pad(is_right, ((0, 0), (0, 1))), [*columns, "any other"]
    margin = 0.6 + 0.07 * max(map(len, columns))
    figure, axes = new_figure(max(4.8, margin + _CELL * len(columns)), margin + _CELL * len(shares))
    for colour, cells in ((_RIGHT, is_right), (_WRONG, ~is_right)):
        # Opacity, not lightness, so that one drawing suits both themes.
        shades = ListedColormap([to_rgba(colour, alpha) for alpha in np.linspace(0, 0.7, 64)])
        values = np.ma.masked_array(np.sqrt(shares), ~cells)
        axes.pcolormesh(values, cmap=shades, vmin=0, vmax=1, edgecolors=GRID, linewidth=0.4)
    for row, column in np.argwhere(shares > 0.005):
        text = f"{100 * shares[row, column]:.0f}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=8)
    is_long = max(map(len, columns)) > 3
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90 * is_long)
    axes.set_yticks(np.arange(len(shares)) + 0.5, [short(label, _NAME_WIDTH) for label in matrix.asked])
    axes.set(ylim=(len(shares), 0), xlabel="Class that the probe sees", ylabel="Class asked for")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    extent = (
        "each class" if len(shares) == own.class_count else f"the {len(shares)} worst of {own.class_count:,} classes"
    )
    return Chart(
        f"confusion-{own.index}",
        figure,
        f"The confusion matrix of {name}",
        f"What the probe sees in {extent} of {name}, in percent of the class's samples. Blue is right, red is wrong.",
    )
