"""The charts of the gallery page."""

import textwrap
from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import MaxNLocator

from reportgen.core.store import SavedSection
from reportgen.suites.drawing import COLOURS, INK, MUTED, Chart, labels, legend_below, new_figure, series_style
from reportgen.suites.gallery.evidence import Evidence
from reportgen.suites.gallery.findings import Findings

_MOST_ROWS = 12


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    yield _overview(saved)
    if any(gallery.compared for gallery in saved.evidence.galleries):
        yield _pairs(saved)


def _overview(saved: SavedSection[Evidence]) -> Chart:
    ranked, names = Findings(saved).ranked, labels((candidate.name for candidate in saved.section.candidates), 32)
    galleries = ranked[:_MOST_ROWS]
    titles = [names[gallery.candidate] + gallery.title.removeprefix(gallery.candidate) for gallery in galleries]
    panels = {"matching": "Required\ncontent", "sources": "Distinct\nsources", "licensed": "Licensed\nand credited"}
    if not saved.evidence.require:
        del panels["matching"]
    figure, row_of_axes = new_figure(5.0, 0.95 + 0.44 * len(galleries), columns=len(panels), sharey=True)
    rows = np.arange(len(galleries))
    files = np.array([gallery.files for gallery in galleries])
    for axes, (key, title), colour in zip(row_of_axes, panels.items(), COLOURS, strict=False):
        counts = np.array([getattr(gallery, key) for gallery in galleries])
        axes.barh(rows, 1, 0.26, color=MUTED, alpha=0.25)
        axes.barh(rows, counts / files, 0.26, color=colour)
        for row, count, total in zip(rows, counts, files, strict=True):
            axes.text(0, row - 0.17, f"{count:,} of {total:,}", va="bottom", fontsize=8)
        axes.set(title=title, xlim=(0, 1.08), xticks=[], ylim=(len(galleries) - 0.6, -0.6))
        axes.grid(False)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, pad=8)
    row_of_axes[0].set_yticks(rows - 0.1, [textwrap.fill(title, 22) for title in titles])
    summary = "; ".join(
        f"{title}: {g.sources:,} of {g.files:,}" for title, g in zip(titles[:6], galleries, strict=False)
    )
    part = f" Drawn are the first {len(galleries)} of {len(ranked)} in the ranking." if ranked[_MOST_ROWS:] else ""
    return Chart(
        "overview",
        figure,
        f"Bars of the files in each gallery that meet each demand. Distinct sources: {summary}.",
        f"Each bar is a whole gallery. The demands are separate: meeting one says nothing about another.{part}",
    )


def _pairs(saved: SavedSection[Evidence]) -> Chart:
    pairs = [saved.arrays(f"pairs-{gallery.number}") for gallery in saved.evidence.galleries]
    cosine, agreement = (np.concatenate([part[key] for part in pairs]) for key in ("cosine", "agreement"))
    threshold = saved.evidence.same_picture
    joined = agreement >= threshold
    figure, axes = new_figure(4.8, 2.9)
    is_crowded = len(cosine) > 300
    for index, (label, chosen) in enumerate({"Kept apart": ~joined, "One source": joined}.items()):
        if not chosen.any():
            continue
        style = {"s": 8 if is_crowded else 26, "alpha": 0.7, "linewidths": 0, "rasterized": is_crowded}
        axes.scatter(cosine[chosen], agreement[chosen], label=label, **style, **series_style(index))
    axes.axhline(threshold, color=INK, linewidth=0.8, linestyle="--", label=f"Threshold, {threshold:g}")
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.set(
        xlabel=f"Similarity (cosine of {saved.evidence.classifier} features)",
        ylabel="Agreement of aligned detail",
        xlim=(min(float(cosine.min()), 0.5) - 0.04, 1.02),
        ylim=(-0.05, 1.05),
    )
    legend_below(figure, 3)
    caption = "Each point is a picture and one of its nearest neighbours. Only the aligned detail joins a pair."
    if joined.any() and not joined.all() and cosine[~joined].max() > cosine[joined].min():
        caption += (
            f" Similarity alone could not do it: a pair kept apart reaches {cosine[~joined].max():.2f}, "
            f"and a copy falls to {cosine[joined].min():.2f}."
        )
    if len(cosine) < (total := sum(gallery.compared for gallery in saved.evidence.galleries)):
        caption += f" Shown is a random {len(cosine):,} of the {total:,} pairs."
    alt = f"Agreement against similarity for {len(cosine):,} pairs, of which {joined.sum():,} reach the threshold."
    return Chart("pairs", figure, alt, caption)
