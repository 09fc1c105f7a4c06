"""What the page of a sweep draws."""

import re
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.core.curves import curves_of
from reportgen.core.intervals import interval_of
from reportgen.core.results import CandidateRecord
from reportgen.report.numbers import number
from reportgen.report.pages import Report
from reportgen.suites.images import figures
from reportgen.suites.sweep_charts import sweep_charts
from tests.support import HOSTILE, pictures


def measured(params, *others, **keys):
    swept = [
        {"name": f"c{at}", "path": [pictures(100, at + 1, brightness=50 // (at + 1))], "params": own}
        for at, own in enumerate(params)
    ]
    reportgen.images(pictures(200), [*swept, *others], encoders="pixels", **{"site": False} | keys)
    return Report.open(Path("report"), Path("assets")).saved["images"]


def fid_panel(saved):
    return next(sweep_charts(saved, figures.floor(saved))).figure.axes[0]


def test_curves_run_along_the_longest_numeric_parameter():
    grid = [{"model": model, "cfg": cfg} for model in "abc" for cfg in (2, 1)]
    records = [CandidateRecord(name=str(at), params=own) for at, own in enumerate([*grid, {}, {"steps": 4}])]
    assert [(c.parameter, c.label, [one.name for one in c.candidates]) for c in curves_of(records)] == [
        ("cfg", "model=a", ["1", "0"]),
        ("cfg", "model=b", ["3", "2"]),
        ("cfg", "model=c", ["5", "4"]),
    ]


def test_a_curve_has_the_measured_values_their_intervals_and_the_floor():
    saved = measured([{"step": step} for step in (100, 0, 20, 10_000)])
    axes, found = fid_panel(saved), [saved.find(name, "fid") for name in ("c1", "c2", "c0", "c3")]
    curve, floor = axes.lines
    assert curve.get_xydata().tolist() == [[x, m.value] for x, m in zip((0, 20, 100, 10_000), found, strict=True)]
    band = axes.collections[0].get_paths()[0].vertices
    assert band[band[:, 0] == 20, 1].max() == interval_of(found[1])[1]
    assert floor.get_ydata()[0] == figures.floor(saved).values["fid"]
    assert (axes.get_xscale(), -20 < axes.get_xlim()[0] < 0) == ("symlog", True)
    front = next(figures.draw(saved)).figure.axes[0].lines[0]
    assert front.get_xydata().tolist() == [
        [saved.value(m.candidate, k) for k in ("recall", "precision")] for m in found
    ]

    saved.section.candidates[0].lost_to = "c3"
    curve, dropped, _ = fid_panel(saved).lines
    assert (list(curve.get_xdata()), list(dropped.get_xdata())) == ([20, 100, 10_000], [0])
    assert (dropped.get_markerfacecolor(), dropped.get_linestyle()) == ("none", "None")


def test_the_floor_of_fid_is_what_a_perfect_model_scores_at_the_same_size():
    perfect = [{"path": [pictures(600, step)], "params": {"step": step}} for step in (1, 2)]
    reportgen.images(pictures(600), perfect, encoders="pixels", metrics="fid", explain=True, site=False)
    saved = Report.open(Path("report"), Path("assets")).saved["images"]
    scored = np.mean([saved.value(candidate.name, "fid") for candidate in saved.section.candidates])
    assert figures.floor(saved).values["fid"] == pytest.approx(scored, rel=0.3)
    assert saved.evidence.baseline.curve.fid[-1] > 1.6 * scored


def test_a_real_candidate_is_the_floor():
    real = {"name": "held out", "path": [pictures(40, 99)], "origin": "real"}
    saved = measured([{"step": 1}, {"step": 2}], real, metrics="fid")
    assert fid_panel(saved).lines[-1].get_ydata()[0] == saved.value("held out", "fid")


@pytest.mark.parametrize(
    ("values", "scale", "labels"),
    [
        ((1e-5, 1e-4, 1e-3), "log", ["1e-05", "0.0001", "0.001"]),
        ((1000, 50_000, 100_000), "linear", ["1000", "50k", "100k"]),
        ((-1.5, 0, 2), "linear", ["-1.5", "0", "2"]),
        (("final", 5, "2k"), "linear", ["5", "2k", "final"]),
    ],
)
def test_the_axis_suits_the_values(values, scale, labels):
    axes = fid_panel(measured([{"x": value} for value in values], metrics="fid"))
    assert (axes.get_xscale(), [label.get_text() for label in axes.get_xticklabels()]) == (scale, labels)


def test_a_long_sweep_shows_every_tab_and_one_fid_for_each_candidate():
    saved = measured([{"model": HOSTILE[: 30 + at % 2], "step": at // 2} for at in range(22)], site=True)
    page = Path("report/site/images.html").read_text()
    assert (
        "sweep-1.svg" in page
        and "<script>window" not in page + Path("report/site/assets/images/sweep-1.svg").read_text()
    )
    assert re.findall(r'data-tabs="\d+:(\d+)"', page) == ["22"]
    own = saved.evidence.candidates["c0"].curve.fid[-1]
    assert f">{number(saved.value('c0', 'fid'))}<" in page and f">{number(own)}" not in page


def test_another_suite_gets_curves_too():
    for step in (1, 2):
        np.save(f"s{step}.npy", np.random.default_rng(step).normal(size=(50, 2)))
    reportgen.coverage({"sweep": "s{step}.npy"}, centers=np.eye(2), radius=1, site=False)
    assert "sweep-1" in Report.open(Path("report"), Path("assets")).figures["coverage"].charts
