"""The charts of the scm suite."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import PercentFormatter

from reportgen.core.decisions import best_few
from reportgen.core.intervals import interval_of
from reportgen.core.store import SavedSection
from reportgen.suites.drawing import INK, MUTED, Chart, labels, legend_below, new_figure, series_style
from reportgen.suites.scm.evidence import CandidateSet, Evidence


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    by_name = {found.name: found for found in saved.evidence.sets}
    sets, names = [by_name[name] for name in best_few(saved.results, saved.section)], labels(by_name)
    note = (
        f" Drawn are {len(sets)} of the {len(by_name)} sets, from the top of the ranking."
        if len(by_name) > len(sets)
        else ""
    )
    yield _overview(saved, sets, names, note)
    if any(found.judged for found in sets):
        yield _ensemble(saved.evidence, sets, names, note)


def _overview(saved: SavedSection[Evidence], sets: list[CandidateSet], names: dict[str, str], note: str) -> Chart:
    rules = [*saved.evidence.rules, "valid"]
    series = []
    for index, found in enumerate(sets):
        measured = [rate for rule in rules if (rate := saved.find(found.name, rule))]
        # Draws that share samples give no interval.
        rates = [(rate.value, *(interval_of(rate) or (rate.value, rate.value))) for rate in measured]
        series.append((names[found.name], series_style(index), rates))
    if reference := saved.evidence.reference:
        rates = [reference.rates[rule] for rule in rules]
        series.append(("the reference", {"color": INK, "marker": "*"}, rates))
    figure, axes = new_figure(height=0.7 + len(rules) * (0.2 + 0.08 * len(series)))
    for place, (label, style, rates) in enumerate(series):
        value, low, high = np.array(rates).T
        rows = np.arange(len(rules)) + 0.75 * ((place + 0.5) / len(series) - 0.5)
        axes.hlines(rows, low, high, color=style["color"], linewidth=1.2)
        axes.plot(value, rows, linestyle="none", label=label, **style)
    axes.axhline(len(rules) - 1.5, color=MUTED, linewidth=0.6)
    axes.set_yticks(range(len(rules)), [saved.section.metrics[rule].label for rule in rules])
    axes.set(xlim=(-0.03, 1.03), ylim=(len(rules) - 0.5, -0.5), xlabel="Images that keep the rule")
    axes.grid(False, axis="y")
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    legend_below(figure)
    return Chart(
        "overview",
        figure,
        f"The share of each set's images that keep each {saved.evidence.kind} rule",
        f"Further right is better. A valid image keeps every rule. Lines are 95% intervals.{note}",
    )


def _ensemble(evidence: Evidence, sets: list[CandidateSet], names: dict[str, str], note: str) -> Chart:
    figure, (whole, single) = new_figure(height=4.2, rows=2)
    places, legal = np.arange(len(evidence.classes)), evidence.tally.legal
    whole.hlines(evidence.expected, places - 0.42, places + 0.42, color=INK, linewidth=1, label="by the rules")
    single.vlines(legal, 0, 1, transform=single.get_xaxis_transform(), color=INK, linewidth=1)
    for index, found in enumerate(sets):
        if found.judged:
            style = {"linestyle": "none", **series_style(index)}
            offset = 0.7 * ((index + 0.5) / len(sets) - 0.5)
            whole.plot(places + offset, found.shares, label=names[found.name], **style)
            values, counts = np.array(found.tally).T
            single.plot(values, counts / found.judged, markersize=4, **style)
    is_alphabet = evidence.kind == "alphabet"
    whole.set_xticks(places, evidence.classes)
    whole.set(title="The whole set", ylabel="Share of tiles" if is_alphabet else "Share of images")
    whole.set_ylim(0, 1.1 * whole.get_ylim()[1])
    whole.grid(False, axis="x")
    low, high = single.get_xlim()
    single.set(title="One image at a time", xlabel=evidence.tally.label, ylabel="Share of images")
    single.set_xlim(min(low, legal[0] - 3), max(high, legal[-1] + 3))
    single.set_ylim(0, 1.08 * single.get_ylim()[1])
    single.xaxis.get_major_locator().set_params(integer=True)
    for axes in (whole, single):
        axes.yaxis.get_major_locator().set_params(nbins=4, steps=[1, 2, 5, 10])
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    legend_below(figure)
    subject = "letter" if is_alphabet else "class"
    return Chart(
        "ensemble",
        figure,
        f"The share of each {subject} in each set, above the distribution of a count that the rules fix for each image",
        f"Above: the prevalence of each {subject}. Below: a count that the rules fix for every image, "
        f"so that all marks should lie on a vertical line.{note}",
    )
