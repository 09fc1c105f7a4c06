"""The charts of an images page."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from matplotlib.ticker import PercentFormatter

from reportgen.core.curves import SweepCurve, curves_of
from reportgen.core.decisions import in_rank_order
from reportgen.core.store import SavedSection
from reportgen.suites.drawing import INK, MUTED, Chart, labels, legend_below, new_figure, plain_log_axis, series_style
from reportgen.suites.images.classes import figures as class_figures
from reportgen.suites.images.evidence import Baseline, Classes, Evidence
from reportgen.suites.images.findings import featured
from reportgen.suites.images.prompts import figures as prompt_figures
from reportgen.suites.images.votes import figures as vote_figures
from reportgen.suites.sweep_charts import Floor, tick_text

_REAL = "real images"
_LEAST_TO_EXTRAPOLATE = 100
_MOST_NAMED = 8

Points = Mapping[str, tuple[float, float]]
"""Recall and precision, by candidate."""


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    yield from _precision_and_recall(saved)
    if saved.evidence.baseline:
        yield _fid_against_size(saved, saved.evidence.baseline)
    if saved.evidence.classes:
        yield _class_coverage(saved, saved.evidence.classes)
    for topic in (class_figures, prompt_figures, vote_figures):
        yield from topic.draw(saved)


def _real_fid_at(baseline: Baseline, count: int) -> float:
    """Against the whole reference. Between real sets FID is all bias, and close to a power of 1/n + 1/m."""
    (half, whole), (before, last) = baseline.curve.n[-2:], baseline.curve.fid[-2:]
    if not before > last > 0:
        return last
    at_half, at_whole = (1 / size + 1 / baseline.target_n for size in (half, whole))
    power = min(math.log(before / last) / math.log(at_half / at_whole), 1)
    return last * ((1 / count + 1 / (baseline.n + baseline.target_n)) / at_whole) ** power


def floor(saved: SavedSection[Evidence]) -> Floor | None:
    if not (baseline := saved.evidence.baseline):
        return None
    note = f"The dashed line is {baseline.real['n']:,} real images against {baseline.reference_n:,} others."
    count = max(
        (found.n for c in saved.section.candidates if c.params and (found := saved.find(c.name, "fid"))), default=0
    )
    if count and baseline.n >= _LEAST_TO_EXTRAPOLATE:
        note += f" FID falls with size, so its line is an estimate for {count:,} against the whole reference."
        return Floor(_REAL, baseline.real | {"fid": _real_fid_at(baseline, count)}, note)
    note += " FID is higher between smaller sets, so a good candidate can pass below the line." * bool(count)
    return Floor(_REAL, baseline.real, note)


def _names(saved: SavedSection[Evidence]) -> dict[str, str]:
    return labels(candidate.name for candidate in saved.section.candidates)


def _draw_front(axes: Any, curve: SweepCurve, points: Points, index: int, label: str) -> None:
    style = series_style(index)
    measured = [candidate for candidate in curve.candidates if candidate.name in points]
    whole, early = ([points[c.name] for c in measured if c.dropped is dropped] for dropped in (False, True))
    if whole:
        size = 6 if len(measured) <= 15 else 3.5
        axes.plot(*zip(*whole, strict=True), label=label, markersize=size, clip_on=False, **style)
    if early:
        axes.plot(*zip(*early, strict=True), linestyle="", markerfacecolor="none", clip_on=False, **style)


def _label_fronts(axes: Any, curves: Sequence[SweepCurve], points: Points) -> None:
    """The parameter's value beside each point that has room for it: the ends first, and of many lines only those."""
    ends = [(curve, curve.candidates[at]) for at in (-1, 0) for curve in curves]
    everyone = [(curve, candidate) for curve in curves for candidate in curve.candidates if len(curves) <= 2]
    taken: list[tuple[float, float]] = []
    for curve, candidate in ends + everyone:
        point = points.get(candidate.name)
        if point and all(abs(point[0] - x) > 0.11 or abs(point[1] - y) > 0.07 for x, y in taken):
            taken.append(point)
            text = tick_text(curve.value(candidate))
            axes.annotate(text, point, (7, 5), textcoords="offset points", fontsize=8, annotation_clip=False)


def _draw_points(axes: Any, saved: SavedSection[Evidence], points: Points, first_style: int) -> None:
    """The best few have a mark and a name each, and the others are dots."""
    names, dropped = _names(saved), set(saved.section.dropped)
    order = [name for name in in_rank_order(saved.results, saved.section) if name in points]
    named = order if len(order) <= _MOST_NAMED else [name for name in featured(saved) if name in points]
    for index, name in enumerate(named, first_style):
        fid = saved.value(name, "fid")
        label = names[name] + ("" if fid is None else f" (FID {fid:,.0f})" if fid >= 1000 else f" (FID {fid:.4g})")
        style = series_style(index) | ({"markerfacecolor": "none"} if name in dropped else {})
        layer = 3 + 1 / (1 + index)  # The best lie on top.
        axes.plot(*points[name], linestyle="", markersize=8, label=label, clip_on=False, zorder=layer, **style)
    if others := [points[name] for name in order if name not in named]:
        label = f"{len(others)} others" if others[1:] else "1 other"
        axes.plot(*zip(*others, strict=True), ".", color=MUTED, alpha=0.6, label=label, clip_on=False)


def _precision_and_recall(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    points = {
        candidate.name: (recall, precision)
        for candidate in saved.section.candidates
        if (recall := saved.value(candidate.name, "recall")) is not None
        and (precision := saved.value(candidate.name, "precision")) is not None
    }
    if not points:
        return
    figure, axes = new_figure()
    curves = curves_of(saved.section.candidates)
    fronts = [curve.label or f"by {curve.parameter}" for curve in curves]
    front_names = labels(fronts, 30)
    for index, curve in enumerate(curves):
        _draw_front(axes, curve, points, index, front_names[fronts[index]])
    _label_fronts(axes, curves, points)
    swept = {candidate.name for curve in curves for candidate in curve.candidates}
    _draw_points(axes, saved, {name: point for name, point in points.items() if name not in swept}, len(curves))
    caption = "Up is more realistic, right is more varied."
    if curves:
        parameters = " or ".join(dict.fromkeys(curve.parameter for curve in curves))
        caption += f" A line joins a sweep's candidates in the order of {parameters}, and the labels are its values."
    if saved.section.dropped:
        caption += " Hollow marks were dropped early, and have fewer samples."
    if baseline := saved.evidence.baseline:
        real = baseline.real
        axes.plot(
            real["recall"], real["precision"], "*", color=INK, markersize=12, label=_REAL, clip_on=False, zorder=5
        )
        caption += f" The star is {real['n']:,} real images against {baseline.reference_n:,} others."
    axes.set(
        xlim=(0, 1),
        ylim=(0, 1),
        xlabel="Recall: real images that the samples reach",
        ylabel="Precision: samples that look real",
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    legend_below(figure)
    told = "; ".join(
        f"{name}: precision {points[name][1]:.0%}, recall {points[name][0]:.0%}"
        for name in featured(saved)
        if name in points
    )
    yield Chart("overview", figure, f"Precision against recall. {told}.", caption)


def _fid_against_size(saved: SavedSection[Evidence], baseline: Baseline) -> Chart:
    figure, axes = new_figure()
    names = _names(saved)
    for index, name in enumerate(featured(saved)):
        if curve := saved.evidence.candidates[name].curve:
            axes.plot(curve.n, curve.fid, label=names[name], **series_style(index))
    sizes = baseline.curve.n
    axes.plot(sizes, baseline.curve.fid, "*--", color=INK, markersize=8, label=_REAL)
    axes.set(xscale="log", xlabel="Samples", ylabel="FID against a part of the reference")
    plain_log_axis(axes.xaxis)
    axes.set_xticks(sizes)
    axes.set_ylim(bottom=0)
    legend_below(figure)
    caption = (
        f"Every line is measured against the same {baseline.target_n:,} real images, not the whole reference, "
        "so compare the lines only with each other. The dashed line is what a perfect generator would score."
    )
    caption += " Only the best candidates are drawn." * (len(saved.section.candidates) > len(featured(saved)))
    return Chart("sizes", figure, "FID against the number of samples, for each candidate and for real images.", caption)


def _class_coverage(saved: SavedSection[Evidence], classes: Classes) -> Chart:
    shown, names = classes.shown, _names(saved)
    figure, axes = new_figure(height=1 + 0.22 * len(shown))
    for index, name in enumerate(featured(saved)):
        if name in shown[0].coverage:
            shares = [row.coverage[name] for row in shown]
            axes.plot(
                shares,
                range(len(shown)),
                linestyle="",
                label=names[name],
                clip_on=False,
                **series_style(index),
            )
    axes.set_yticks(range(len(shown)), labels((row.name for row in shown), 18).values())
    axes.set(xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5), xlabel="Real images with a sample nearby", ylabel="Class")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure)
    extent = (
        "Every class" if len(shown) == classes.count else f"The {len(shown)} least covered of {classes.count:,} classes"
    )
    return Chart(
        "classes",
        figure,
        f"Coverage by class. The least covered is {shown[0].name}.",
        f"{extent}, least covered first.",
    )
