"""A user's function as a metric."""

import csv
from pathlib import Path

import numpy as np
import pytest
import torch

import reportgen
from reportgen import ReportgenError
from tests.support import pictures, saved

REAL, SAMPLES = pictures(120, 0), pictures(100, 1)
own = reportgen.metric(better="higher", question="fidelity", meaning="For a test.", key="mine")


def measured(function, **keys):
    results = reportgen.images(REAL, SAMPLES, encoders="pixels", metrics=function, out=None, **keys)
    return next(results.select(metric="mine"))


def test_scores_of_pictures_are_averaged_unrounded():
    scores = SAMPLES.mean(axis=(1, 2, 3)) / 7
    found = measured(own(lambda pictures: pictures.mean(axis=(1, 2, 3)) / 7))
    assert (found.value, found.standard_error) == pytest.approx((scores.mean(), scores.std(ddof=1) / 10), rel=1e-12)
    assert measured(own(lambda pictures: torch.ones(len(pictures), 1, requires_grad=True).bfloat16())).value == 1


def test_a_share_is_counted():
    share = reportgen.metric(better="higher", question="fidelity", meaning="Lit.", key="mine", kind="share")
    found = measured(share(lambda pictures: pictures.mean(axis=(1, 2, 3)) > 100))
    assert (found.count, found.total) == ((SAMPLES.mean(axis=(1, 2, 3)) > 100).sum(), 100)
    for wrong in (lambda pictures: [2] * len(pictures), lambda features: 75):
        with pytest.raises(ReportgenError, match="mine is a share"):
            measured(share(wrong))


def test_a_function_of_features_may_change_them():
    def gap(features, reference):
        features -= reference.mean(axis=0)
        reference[:] = 0
        return np.linalg.norm(features.mean(axis=0))

    def corner(batch):
        return batch[:, 0, 0]

    running = reportgen.Evaluator(REAL, encoders=corner, metrics=[own(gap)])
    for _ in range(2):
        running.update(SAMPLES)
        expected = np.linalg.norm(corner(SAMPLES).mean(axis=0) - corner(REAL).mean(axis=0))
        assert running.compute() == {"mine": pytest.approx(expected, rel=1e-4)}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda pictures: 1 / 0, "mine raised ZeroDivisionError"),
        (lambda features: {}["absent"], "mine raised KeyError"),
        (lambda pictures: [1, 2, 3], r"mine returned shape \(3,\) for \d+ samples"),
        (lambda pictures: 1.0, r"mine returned shape \(\)"),
        (lambda features: features, "give a score for each"),
        (lambda features: None, "mine returned NoneType, not numbers"),
        (lambda pictures: ["1"] * len(pictures), "mine returned list, not numbers"),
    ],
)
def test_a_faulty_function_is_named(function, message):
    with pytest.raises(ReportgenError, match=message):
        measured(own(function))


@pytest.mark.parametrize(
    "function", [lambda pictures: np.where(pictures[:, 0, 0, 0] > 100, np.nan, 1), lambda features: np.inf]
)
def test_nan_is_undefined_and_passes_no_gate(function):
    results = reportgen.images(REAL, SAMPLES, encoders="pixels", metrics=own(function), gates="mine >= 0", out=None)
    (found,) = results.select(metric="mine")
    assert found.value is None and found.reason
    assert results.exit_status == 1


def test_a_batch_that_does_not_fit_is_halved():
    def hungry(pictures):
        if len(pictures) > 20:
            raise torch.OutOfMemoryError
        return np.ones(len(pictures))

    assert measured(own(hungry)).value == 1


def test_what_cannot_be_a_metric_is_refused():
    with pytest.raises(ReportgenError, match="decorate it"):
        measured(lambda pictures: 1)
    with pytest.raises(ReportgenError, match="a metric is a function"):
        own(torch.nn.Identity())
    with pytest.raises(ReportgenError, match="named 'fid' already"):
        measured(reportgen.metric(better="lower", question="fidelity", meaning="A clash.", key="fid")(lambda x: x))


FILE = """
import reportgen

def scale():
    return {scale}

@reportgen.metric(better="higher", question="fidelity", meaning="The mean pixel value.", version="{version}")
def brightness(pictures):
    open("calls", "a").close()
    return pictures.mean(axis=(1, 2, 3)) * scale()
"""


def write_plan(scale=1, version=""):
    np.save("real.npy", REAL)
    np.save("samples.npy", SAMPLES)
    Path("mine.py").write_text(FILE.format(scale=scale, version=version))
    Path("reportgen.yml").write_text(
        "images:\n  reference: real.npy\n  candidates: samples.npy\n  encoders: pixels\n"
        "  metrics: [fid, 'mine.py:brightness']\n  gates: [brightness >= 150]\n"
    )


def test_a_plans_metric_is_everywhere_that_a_built_in_one_is(cli):
    write_plan()
    refused = cli("run")
    assert refused.exit_code == 2 and "--allow-code" in refused.output
    assert cli("run", "--allow-code").exit_code == 1
    assert [(verdict["gate"], verdict["status"]) for verdict in saved()["verdicts"]] == [("brightness >= 150", "fail")]
    with Path("report/tables/images/samples-1.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["brightness"]) for row in csv.DictReader(file)] == SAMPLES.mean(axis=(1, 2, 3)).tolist()
    Path("calls").unlink()
    assert cli("card", "report").exit_code == 0
    assert "Brightness" in cli("table", "report").output
    for page in ("site/index.html", "site/images.html", "card/README.md"):
        assert "Brightness" in Path("report", page).read_text(encoding="utf-8")
    assert cli("verify", "report").exit_code == 0
    assert not Path("calls").exists()


@pytest.mark.parametrize("version", ["", "1"])
def test_editing_its_file_outdates_its_results(version):
    for scale, is_called in ((1, True), (1, not version), (2, True)):
        write_plan(scale, version)
        results = reportgen.run(allow_code=True, out=None)
        assert results.value("samples", "brightness") == pytest.approx(SAMPLES.mean() * scale)
        assert Path("calls").exists() == is_called
        Path("calls").unlink(missing_ok=True)
