"""The charts of an images page."""

from collections.abc import Iterator

from matplotlib.ticker import PercentFormatter

from reportgen.core.store import SavedSection
from reportgen.suites.drawing import INK, Chart, legend_below, new_figure, plain_log_axis, series_style, short
from reportgen.suites.images.evidence import Baseline, Classes, Evidence

_REAL = "real images"


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    yield from _precision_and_recall(saved)
    if saved.evidence.baseline:
        yield _fid_against_size(saved, saved.evidence.baseline)
    if saved.evidence.classes:
        yield _class_coverage(saved, saved.evidence.classes)


def _precision_and_recall(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    points = {
        index: (recall, precision, candidate.name)
        for index, candidate in enumerate(saved.section.candidates)
        if (recall := saved.value(candidate.name, "recall")) is not None
        and (precision := saved.value(candidate.name, "precision")) is not None
    }
    if not points:
        return
    figure, axes = new_figure()
    for index, (recall, precision, name) in points.items():
        fid = saved.value(name, "fid")
        label = short(name, 20) + ("" if fid is None else f" (FID {fid:.4g})")
        axes.plot(recall, precision, linestyle="", markersize=9, label=label, clip_on=False, **series_style(index))
    caption = "Up is more realistic, right is more varied."
    if baseline := saved.evidence.baseline:
        real = baseline.real
        axes.plot(real["recall"], real["precision"], "*", color=INK, markersize=12, label=_REAL, clip_on=False)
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
        f"{name}: precision {precision:.0%}, recall {recall:.0%}" for recall, precision, name in points.values()
    )
    yield Chart("overview", figure, f"Precision against recall. {told}.", caption)


def _fid_against_size(saved: SavedSection[Evidence], baseline: Baseline) -> Chart:
    figure, axes = new_figure()
    for index, candidate in enumerate(saved.section.candidates):
        if curve := saved.evidence.candidates[candidate.name].curve:
            axes.plot(curve.n, curve.fid, label=short(candidate.name), **series_style(index))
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
    return Chart("sizes", figure, "FID against the number of samples, for each candidate and for real images.", caption)


def _class_coverage(saved: SavedSection[Evidence], classes: Classes) -> Chart:
    shown = classes.shown
    figure, axes = new_figure(height=1 + 0.22 * len(shown))
    for index, candidate in enumerate(saved.section.candidates):
        if candidate.name in shown[0].coverage:
            shares = [row.coverage[candidate.name] for row in shown]
            axes.plot(
                shares,
                range(len(shown)),
                linestyle="",
                label=short(candidate.name),
                clip_on=False,
                **series_style(index),
            )
    axes.set_yticks(range(len(shown)), [short(row.name, 18) for row in shown])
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
