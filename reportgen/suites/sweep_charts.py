"""The charts of any suite's sweep: its main metrics against the parameter."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from matplotlib.ticker import LogLocator, MaxNLocator

from reportgen.core.curves import SweepCurve, curves_of
from reportgen.core.intervals import shown_interval
from reportgen.core.params import Value, value_order
from reportgen.core.results import CandidateRecord
from reportgen.core.store import SavedSection
from reportgen.suites.drawing import INK, Chart, labels, legend_below, new_figure, plain_log_axis, series_style, short

_MOST_PANELS = 9
_LETTERS_ACROSS = 58
_LOG_RATIO = 30
_ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}


@dataclass(frozen=True)
class Floor:
    """What real images score."""

    label: str
    values: Mapping[str, float]
    """By metric key."""
    note: str
    """For the caption: how it was measured."""


def tick_text(value: Value) -> str:
    if isinstance(value, str):
        return short(value, 12)
    unit, suffix = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e4 else (1, "")
    return f"{value / unit:g}{suffix}"


def _spans_decades(values: Sequence[float]) -> bool:
    """Whether a linear axis would crowd most of the values into one end."""
    positive = [value for value in values if value > 0]
    if min(values) < 0 or not positive:
        return False
    return max(positive) >= _LOG_RATIO * min(positive) and statistics.median_low(values) < max(values) / 5


class _ParameterAxis:
    """Numbers at their values. With any text among them, all are evenly spaced."""

    def __init__(self, curves: Sequence[SweepCurve]) -> None:
        self._values = sorted({curve.value(c) for curve in curves for c in curve.candidates}, key=value_order)
        self._numbers = sorted({float(value) for value in self._values if not isinstance(value, str)})
        self._is_numeric = len(self._numbers) == len(self._values)
        self.is_log = self._is_numeric and _spans_decades(self._numbers)

    def position(self, value: Value) -> float:
        return float(value) if self._is_numeric else self._values.index(value)

    def _round_ticks(self) -> list[float]:
        low, high = self._numbers[0], self._numbers[-1]
        if not self.is_log:
            is_whole = all(isinstance(value, int) for value in self._values)
            ticks = MaxNLocator(8, steps=[1, 2, 5, 10], integer=is_whole).tick_values(low, high)
            return [round(tick, 12) for tick in ticks if low - (high - low) / 25 <= tick <= high + (high - low) / 25]
        powers = range(math.ceil(math.log10(low or self._numbers[1])), math.floor(math.log10(high)) + 1)
        return [0.0] * (not low) + [10.0**power for power in powers]

    def apply(self, axes: Any, *, is_wide: bool) -> None:
        room = _LETTERS_ACROSS if is_wide else _LETTERS_ACROSS * 0.42
        if not self._is_numeric:
            shown = self._values[:: math.ceil(len(self._values) / (room / 4))]
            texts = labels(map(str, self._values), 12)
            ticks_text = [texts[value] if isinstance(value, str) else tick_text(value) for value in shown]
            axes.set_xticks([*map(self.position, shown)], ticks_text, rotation=40, ha="right")
            return
        if self.is_log and self._numbers[0]:
            axes.set_xscale("log")
        elif self.is_log:  # A logarithmic axis has no zero, and a training run starts there.
            axes.set_xscale("symlog", linthresh=self._numbers[1], linscale=0.6)
        scale = axes.xaxis.get_transform()
        low, high = scale.transform([self._numbers[0], self._numbers[-1]])
        margin = (high - low) / 20

        def fit(ticks: Sequence[float]) -> bool:
            places = scale.transform(ticks) * room / (high - low + 2 * margin)
            spans = zip(places, (len(tick_text(tick)) / 2 for tick in ticks), strict=True)
            return all(left + a + 1.2 <= right - b for (left, a), (right, b) in pairwise(spans))

        rounded = self._round_ticks()
        choices = [self._numbers, *(rounded[::every] for every in range(1, len(rounded))), self._numbers[:1]]
        ticks = next(filter(fit, choices))
        axes.set_xticks(ticks, [*map(tick_text, ticks)])
        axes.set_xticks([], minor=True)
        axes.set_xlim(scale.inverted().transform([low - margin, high + margin]))


def _main_metrics(saved: SavedSection, members: Sequence[CandidateRecord]) -> list[str]:
    """The ranking metric, the gated ones and the headline ones; or else any."""
    section = saved.section
    measured = [key for key in section.metrics if any(saved.value(c.name, key) is not None for c in members)]
    usual = [key for key in measured if not section.metrics[key].check]
    headlines = [key for key in usual if section.metrics[key].headline]
    main = [section.rank_by, *(gate.metric for gate in section.gates), *(headlines if len(usual) > 5 else usual)]
    return [key for key in dict.fromkeys(main) if key in measured][:_MOST_PANELS]


def _real_candidate(saved: SavedSection) -> Floor | None:
    real = next((c for c in saved.section.candidates if c.origin == "real" and not c.params), None)
    if real is None:
        return None
    values = {key: value for key in saved.section.metrics if (value := saved.value(real.name, key)) is not None}
    return Floor(f"{short(real.name, 20)} (real)", values, f"The dashed line is the real set {real.name}.")


def _draw_metric(axes: Any, saved: SavedSection, key: str, curves: Sequence[SweepCurve], x: _ParameterAxis) -> bool:
    """Returns whether there is a band."""
    metric, has_band = saved.section.metrics[key], False
    names = labels((curve.label or "candidates" for curve in curves), 30)
    for index, curve in enumerate(curves):
        style = series_style(index)
        points = [
            (x.position(curve.value(c)), found, c.dropped)
            for c in curve.candidates
            if (found := saved.find(c.name, key)) and found.value is not None
        ]
        whole = [(at, found) for at, found, dropped in points if not dropped]
        places, size = [at for at, _ in whole], 4 if len(points) <= 15 else 2.5
        label = names[curve.label or "candidates"]
        axes.plot(places, [found.value for _, found in whole], label=label, markersize=size, **style)
        intervals = [shown_interval(found, metric) for _, found in whole]
        if any(intervals):
            has_band = True
            low, high = zip(*(interval or (math.nan, math.nan) for interval in intervals), strict=True)
            axes.fill_between(places, low, high, color=style["color"], alpha=0.18, linewidth=0 if places[1:] else 4)
        if early := [(at, found.value) for at, found, dropped in points if dropped]:
            axes.plot(*zip(*early, strict=True), linestyle="", markerfacecolor="none", markersize=size + 1, **style)
    return has_band


def _scale_values(axes: Any, saved: SavedSection, key: str) -> None:
    metric = saved.section.metrics[key]
    values = [value for line in axes.lines for value in line.get_ydata()]
    axes.set_title(short(metric.label, 24) + (_ARROWS[metric.better] if metric.ideal is None else ""))
    if metric.kind == "number" and min(values) > 0 and max(values) >= _LOG_RATIO * min(values):
        axes.set_yscale("log")
        axes.set_ylim(bottom=max(axes.get_ylim()[0], min(values) / 2))  # A band may reach down to zero.
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if max(values) < 300 * min(values) else (1,)))
        plain_log_axis(axes.yaxis)
        return
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=metric.kind == "count"))
    if metric.kind == "share":
        axes.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")
        top = max(axes.get_ylim()[1], 0.1)  # From zero, or a sample or two would look like a trend.
        axes.set_ylim(-top / 25, top + top / 25)


def _chart(name: str, saved: SavedSection, curves: Sequence[SweepCurve], floor: Floor | None) -> Iterator[Chart]:
    members = [candidate for curve in curves for candidate in curve.candidates]
    keys, parameter, x = _main_metrics(saved, members), curves[0].parameter, _ParameterAxis(curves)
    if not keys:
        return
    # The first metric has a row of its own, and so has a last one without a partner.
    rows = [[keys[0]] * 2, *([*keys[at : at + 2], keys[at]][:2] for at in range(1, len(keys), 2))]
    figure, placeholder = new_figure(5.2, 2.6 + 1.7 * (len(rows) - 1))
    placeholder.remove()
    panels = figure.subplot_mosaic(rows, height_ratios=[1.5, *[1] * (len(rows) - 1)])  # type: ignore[arg-type]
    has_band, floors = False, {key: floor.values[key] for key in keys if key in floor.values} if floor else {}
    for key, axes in panels.items():
        has_band |= _draw_metric(axes, saved, key, curves, x)
        if floor and key in floors:
            axes.axhline(floors[key], color=INK, linestyle="--", linewidth=1, label=floor.label)
        _scale_values(axes, saved, key)
        x.apply(axes, is_wide=[key, key] in rows)
        if key in (*rows[0], *rows[-1]):
            axes.set_xlabel(short(parameter) + " (log scale)" * x.is_log)
    if curves[1:] or floors:
        legend_below(figure, 3 if all(len(curve.label) <= 16 for curve in curves) else 2)
    caption = [
        "Bands are 95% intervals, where a sound one is known." * has_band,
        "Hollow marks were dropped early, and have fewer samples." * any(c.dropped for c in members),
        floor.note if floor and floors else "",
    ]
    shown = ", ".join(saved.section.metrics[key].label for key in keys)
    alt = f"{shown} against {parameter}, for {len(members)} candidates. The tables hold the values."
    yield Chart(name, figure, alt, " ".join(filter(None, caption)))


def sweep_charts(saved: SavedSection, floor: Floor | None) -> Iterator[Chart]:
    """One for each parameter that curves run along. A real candidate, measured as the others are, is the best floor."""
    by_parameter: dict[str, list[SweepCurve]] = {}
    for curve in curves_of(saved.section.candidates):
        by_parameter.setdefault(curve.parameter, []).append(curve)
    for number, curves in enumerate(by_parameter.values(), 1):
        yield from _chart(f"sweep-{number}", saved, curves, _real_candidate(saved) or floor)
