"""The charts of people's judgments."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import PercentFormatter

from reportgen.core.intervals import interval_of
from reportgen.core.store import SavedSection
from reportgen.suites.drawing import COLOURS, MUTED, Chart, new_figure, short
from reportgen.suites.images.evidence import Evidence


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    for study in saved.evidence.votes.studies if saved.evidence.votes else ():
        label = saved.section.metrics[study.metric].label
        figure, axes = new_figure(height=0.8 + 0.45 * len(study.by_rater))
        axes.axvline(0.5, color=MUTED, linestyle="--", linewidth=1)
        for row, (name, shares) in enumerate(study.by_rater.items()):
            heights = row + 0.16 + 0.08 * (np.arange(len(shares)) % 3)  # Raters who agree stay apart.
            axes.plot(shares, heights, ".", color=MUTED, alpha=0.7, clip_on=False)
            if (found := saved.find(name, study.metric)) and (interval := interval_of(found)):
                axes.plot(interval, [row, row], color=COLOURS[0], linewidth=2.5)
                axes.plot(found.value, row, "o", color=COLOURS[0], markersize=7, clip_on=False)
        axes.set_yticks(range(len(study.by_rater)), map(short, study.by_rater))
        axes.set(xlim=(-0.02, 1.02), ylim=(len(study.by_rater) - 0.4, -0.4), xlabel=label)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(visible=False, axis="y")
        half = "guessing" if study.ask == "real" else "no preference"
        caption = f"The value with its 95% interval, and a small dot for each rater. The dashed line marks {half}."
        yield Chart(f"votes-{study.ask}", figure, f"{label}, for each candidate and each rater", caption)
