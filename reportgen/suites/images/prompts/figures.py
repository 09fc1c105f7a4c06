"""The charts of how well samples follow their prompts."""

from collections.abc import Iterator

import numpy as np

from reportgen.core.store import SavedSection
from reportgen.suites.drawing import COLOURS, Chart, labels, legend_below, new_figure
from reportgen.suites.images.evidence import Evidence


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    evidence = saved.evidence.prompts
    if not (evidence and evidence.leader and (pair := evidence.side_by_side)) or sum(pair.counts) <= len(pair.examples):
        return
    figure, axes = new_figure(height=2.2)
    names, half = labels([evidence.leader, pair.rival]), len(pair.counts) // 2
    starts, counts, width = np.array(pair.edges[:-1]), np.array(pair.counts), pair.edges[1] - pair.edges[0]
    for name, side, colour in ((pair.rival, np.s_[:half], COLOURS[1]), (evidence.leader, np.s_[half:], COLOURS[0])):
        axes.bar(starts[side], counts[side], width * 0.94, align="edge", color=colour, label=f"{names[name]} ahead")
    axes.set(xlabel="Difference in CLIP score", ylabel="Prompts")
    axes.yaxis.get_major_locator().set_params(integer=True)
    legend_below(figure)
    yield Chart(
        "prompt-leads",
        figure,
        f"A histogram of the lead of {evidence.leader} over {pair.rival} on each prompt",
        f"The CLIP score of {evidence.leader} less that of {pair.rival}, on the {sum(pair.counts):,} untied prompts.",
    )
