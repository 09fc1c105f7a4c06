"""Gates against an earlier report, and `diff --fail-on-worse`."""

import json
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.core.errors import InputError, PlanError
from reportgen.core.gates import Gate
from reportgen.core.results import Baseline, Measurement
from reportgen.core.verdicts import decide
from reportgen.review.noise import is_worse
from reportgen.review.regressions import find_regressions
from reportgen.suites import suite_named
from tests.support import pictures, saved, write_project

REAL, GOOD, BRIGHT = pictures(200, 0), pictures(120, 1), pictures(120, 2, brightness=50)
GATE = "fid <= baseline + 5%"
STORED = Path(__file__).parent / "stored"


def run(sets, out=None, real=REAL, **keys):
    keys = {"encoders": "pixels", "metrics": ["fid", "kid", "recall"], "site": False} | keys
    return reportgen.images(real, *(sets if isinstance(sets, list) else [sets]), out=out, **keys)


def statuses(results):
    return [verdict.status for verdict in results.verdicts]


@pytest.mark.parametrize(
    ("text", "value", "limit"),
    [
        ("fid <= baseline", 8, 8),
        ("fid<=BASELINE+5 %", 20, 21),
        ("kid <= baseline + 50%", -2, -1),
        ("kid <= baseline + 50%", 0, 0),
        ("recall >= baseline - 0.02", Fraction(4, 5), Fraction(39, 50)),
        ("recall >= baseline - 5%", Fraction(4, 5), Fraction(19, 25)),
        ("review: recall[pixels] >= baseline - 1/10 @ 95%", 1, Fraction(9, 10)),
        ("fid <= baseline + 1e-1", 1, Fraction(11, 10)),
    ],
)
def test_thresholds(text, value, limit):
    gate = Gate.parse(text)
    assert (gate.against(value).limit, Gate.parse(str(gate))) == (limit, gate)


@pytest.mark.parametrize(
    "text", ["fid <= baseline +", "fid <= baseline * 2", "fid <= baseline + -1", "fid <= baseline 5"]
)
def test_a_bad_margin_gets_an_example(text):
    with pytest.raises(ValueError, match=r"write it like 'fid <= baseline \+ 5%'"):
        Gate.parse(text)


@pytest.mark.parametrize(
    ("value", "error", "status"),
    [(10, 0.1, "pass"), (10, 1, "inconclusive"), (12, 0.1, "fail"), (12, 1, "inconclusive"), (10, None, "unmeasured")],
)
def test_confidence_allows_for_the_baselines_error(value, error, status):
    keys = {"suite": "images", "section": "images", "candidate": "a", "metric": "fid", "n": 500}
    earlier = Measurement(**keys, value=10, standard_error=error)
    baseline = Baseline(created="", digest="", counterparts={"a": "a"}, measurements=[earlier])
    found = Measurement(**keys, value=value, standard_error=0.1)
    assert decide(Gate.parse("fid <= baseline + 10% @ 95%"), found, 100, baseline)[0] == status


def test_a_release_is_judged_shown_and_verified_without_its_baseline(cli):
    write_project()
    assert cli("run", "--no-site", "--out", "released").exit_code == 1
    old = reportgen.load("released").value("good", "fid")
    np.save("next.npy", pictures(60, 3, brightness=30))
    Path("reportgen.yml").write_text(
        "baseline: released\nimages: {reference: real.npz, encoders: pixels, least_samples: 50, "
        f"candidates: [good, next.npy], gates: [{GATE}, 'review: recall >= baseline']}}"
    )
    result = cli("run")
    assert (result.exit_code, statuses(reportgen.load())[:3]) == (1, ["pass", "pass", "fail"])
    shown = f"threshold {old * 1.05:.4g}; baseline good: {old:.4g}"
    assert shown in result.output and shown in Path("report/site/index.html").read_text()
    assert str(Path.cwd()) not in Path("report/results.json").read_text()
    shutil.rmtree("released")
    for command in (["card"], ["verify", "--recompute"]):
        assert (done := cli(*command)).exit_code == 0, done.output
    cli("run", "report", "--out", "again", "--no-site")
    assert saved("again")["verdicts"] == saved()["verdicts"]


def test_which_candidate_is_meant():
    run({"a": GOOD, "b": BRIGHT}, "two")
    assert statuses(run({"b": BRIGHT}, baseline="two", gates=GATE)) == ["pass"]
    with pytest.raises(InputError, match=r"recommends none of a and b.*'two::a'"):
        run({"c": BRIGHT}, baseline="two", gates=GATE)
    assert statuses(run({"b": BRIGHT}, baseline="two::a", gates=GATE)) == ["fail"]
    with pytest.raises(InputError, match="choose from a, b"):
        run({"c": BRIGHT}, baseline="two::z", gates=GATE)
    run({"a": GOOD, "b": BRIGHT}, "two", gates="fid <= 1e9")
    assert statuses(run({"c": BRIGHT, "d": GOOD[::-1]}, baseline="two", gates="fid <= baseline")) == ["fail", "pass"]


def test_a_sweep_is_held_to_the_best_of_the_earlier_one():
    def sweep(*sets):
        return [{"name": f"step {step}", "path": [own], "params": {"step": step}} for step, own in enumerate(sets)]

    run(sweep(BRIGHT, GOOD), "old")
    assert statuses(run(sweep(BRIGHT, BRIGHT[::-1]), baseline="old", gates=GATE))[:2] == ["fail", "fail"]


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"real": pictures(200, 9)}, "reference (SHA-256) was"),
        ({"protocol": "clean"}, "protocol was torch-fidelity and is clean"),
        ({"sets": GOOD[:110]}, "was 120 in the baseline and is 110"),
    ],
)
def test_other_conditions_are_unmeasured(keys, reason):
    run(GOOD, "old")
    results = run(**{"sets": GOOD} | keys, baseline="old", gates=GATE)
    assert (results.exit_status, statuses(results)) == (1, ["unmeasured"])
    assert reason in results.verdicts[0].reason


def test_only_what_bears_on_a_metric_counts():
    run(GOOD, "old", training=pictures(50, 5), metrics=["kid", "exact_copies"])
    gates = ["kid <= baseline + 1", "exact_copies <= baseline", "recall >= baseline"]
    results = run(GOOD[:110], training=pictures(50, 6), baseline="old", gates=gates)
    assert statuses(results) == ["pass", "unmeasured", "unmeasured"]
    assert "training" in results.verdicts[1].reason and "lacks it" in results.verdicts[2].reason


def test_bad_baselines_stop_the_run():
    with pytest.raises(PlanError, match="needs a baseline"):
        run(GOOD, gates=GATE)
    with pytest.raises(InputError, match=r"baseline: .*old is not a report folder"):
        run(GOOD, baseline="old", gates=GATE)
    run(GOOD, "old")
    before = saved("old")
    with pytest.raises(InputError, match="would replace its own baseline"):
        run(BRIGHT, "old", baseline="./old/", gates=GATE)
    assert saved("old") == before
    before["measurements"][0]["value"] = 99
    Path("old/results.json").write_text(json.dumps(before))
    with pytest.raises(InputError, match="was edited"):
        run(GOOD, baseline="old", gates=GATE)


def test_the_lock_and_signatures_hold_the_baselines_values(cli):
    write_project()
    cli("run", "--no-site", "--out", "released")
    Path("reportgen.yml").write_text(Path("reportgen.yml").read_text().replace("fid <= 3", GATE))
    assert cli("freeze").exit_code == 2
    assert cli("freeze", "--baseline", "released").exit_code == 0
    Path("released").rename("moved")
    assert "as declared" in cli("run", "--no-site", "--baseline", "moved").output
    digest = reportgen.load().digest
    np.save("bright.npy", pictures(60, 2, brightness=55))
    cli("images", "real.npz", "good", "bright.npy", "--encoder", "pixels", "--out", "moved", "--no-site")
    assert (
        "Changed since the lock: images.baseline.bright.fid[pixels]"
        in cli("run", "--no-site", "--baseline", "moved").output
    )
    assert reportgen.load().digest != digest


def test_a_report_of_0_2_0_is_a_baseline_for_every_suite(cli, monkeypatch):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    monkeypatch.chdir("0.2.0")
    gates = [
        "fid_inf <= baseline + 1%",
        "accepted >= baseline",
        "valid >= baseline",
        "sources >= baseline",
        "psnr >= baseline - 1",
    ]
    results = reportgen.run(baseline="report", gates=gates, out="new", site=False)
    relative = [verdict for verdict in results.verdicts if "baseline" in verdict.gate]
    assert {(v.section, v.status) for v in relative} == {(section.name, "pass") for section in results.sections}
    assert (done := cli("diff", "report", "new", "--fail-on-worse")).exit_code == 0, done.output


@pytest.mark.parametrize(
    ("sets", "keys", "status", "text"),
    [
        ({"v2": pictures(120, 7)}, {}, 0, "Nothing is worse beyond noise"),
        ({"v2": BRIGHT}, {}, 1, "| v1 to v2 | FID (pixels) |"),
        ({"v2": BRIGHT, "v3": BRIGHT[::-1]}, {}, 1, "| FID (pixels) |"),
        ({"v1": GOOD, "experiment": BRIGHT}, {}, 0, "Nothing is worse"),
        ({"v1": GOOD}, {"metrics": ["fid", "kid"]}, 4, "Recall (pixels) of v1: it is no longer measured"),
        ({"v1": GOOD[:100]}, {}, 4, "n went from 120 to 100"),
        ({"v1": BRIGHT}, {"real": pictures(200, 9)}, 4, "the protocol differs in reference"),
    ],
)
def test_fail_on_worse(cli, sets, keys, status, text):
    run({"v1": GOOD}, "old")
    run(sets, "new", **keys)
    result = cli("diff", "old", "new", "--fail-on-worse")
    assert (result.exit_code, text in result.output) == (status, True), result.output
    assert cli("diff", "old", "new").exit_code == 0


@pytest.mark.parametrize(("factor", "error", "status"), [(1.2, None, 0), (1.6, None, 1), (1.9, 50, 0), (2.1, 50, 1)])
def test_fid_is_judged_with_a_wide_interval_or_none(factor, error, status):
    old = run(GOOD, metrics="fid")
    old.measurements[0].standard_error = error
    new = type(old).model_validate(old.model_dump())
    new.measurements[0].value *= factor
    assert find_regressions(old, new).exit_status == status


def test_a_gallery_may_grow_and_has_no_noise():
    keys = {"suite": "gallery", "section": "gallery", "candidate": "a", "metric": "licensed", "independent": False}
    old, new = (Measurement(**keys, value=10 / n, n=n, count=10, total=n) for n in (10, 11))
    baseline = Baseline(created="", digest="", counterparts={"a": "a"}, measurements=[old])
    assert decide(Gate.parse("licensed >= baseline"), new, 0, baseline) == ("fail", None)
    about = next(metric.about for metric in suite_named("gallery").metrics if metric.key == "licensed")
    assert is_worse(old, new, about, 0.99, decides=False)


def test_draws_of_one_model_are_not_called_worse():
    draws = [run(pictures(150, seed), metrics="all") for seed in range(10, 16)]
    found = [find_regressions(old, new) for old in draws for new in draws if old is not new]
    assert min(each.judged for each in found) >= 8
    assert [each.exit_status for each in found] == [0] * 30
