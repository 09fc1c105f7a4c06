"""FID cannot see labels, so a model that often draws the wrong class must not win on it unremarked."""

from pathlib import Path

import numpy as np
import pytest

from reportgen.core.decisions import decide_all
from reportgen.suites.images.classes.evidence import Accuracy
from tests.images.test_classes import cycle, measure, save

pytestmark = pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")


def rivals(count=300, noise=0.25):
    """`sloppy` is right in four classes of ten, and has the better FID."""
    asked = cycle(count)
    shown = np.where(asked < 4, asked, 4 + (asked - 3) % 6)
    return save("sloppy", shown, 1, asked), save("right", asked, 2, noise=noise)


@pytest.mark.parametrize(
    ("keys", "choice", "caution"),
    [
        ({}, "right", "So Class FID ranks"),
        ({"metrics": "fid"}, "sloppy", "set a gate on class_accuracy"),
        ({"rank_by": "fid"}, "sloppy", None),
        ({"gates": "class_accuracy >= 0.3"}, "sloppy", None),
    ],
)
def test_the_accurate_model_wins_unless_the_plan_says_otherwise(keys, choice, caution):
    results = measure(*rivals(), **{"metrics": None, "gates": "fid <= 99"} | keys)
    assert results.value("sloppy", "fid") < results.value("right", "fid")
    assert (decide_all(results)[0].choice, results.exit_status) == (choice, 0)
    said = [text for text in results.sections[0].cautions if "only 40.0% of its samples" in text]
    assert [caution in text and "100.0% for right" in text for text in said] == [True] * bool(caution)


def test_the_brief_leads_with_the_reason():
    measure(*rivals(), metrics=None, gates="fid <= 99", out="report")
    brief = Path("report/docs/index.md").read_text(encoding="utf-8")
    assert "it draws the right class 2.5 times as often" in brief and "| Class FID" in brief


def test_accuracy_does_not_make_up_for_poor_pictures_or_missing_classes():
    sloppy, _ = rivals()
    few = save("few", cycle(300, 4), 3)
    results = measure(sloppy, few, metrics=None, gates="fid <= 99")
    assert results.value("few", "class_fid") < results.value("sloppy", "class_fid")
    assert (results.sections[0].rank_by, decide_all(results)[0].choice) == ("fid", "sloppy")


def test_a_race_keeps_the_accurate_model_and_the_report_verifies(cli):
    sets = (*rivals(1000, noise=0.4), save("blurred", cycle(1000), 3, np.roll(cycle(1000), 1), noise=0.6))
    results = measure(*sets, metrics=["fid", "class_fid"], gates="fid <= 99", find_best=True, out="report", site=False)
    assert (results.sections[0].dropped, decide_all(results)[0].choice) == (["blurred"], "right")
    assert cli("verify", "--recompute").exit_code == 0


@pytest.mark.parametrize(
    ("own", "other", "count", "real", "is_behind"),
    [(0.8, 1, 1000, 1, True), (0.8, 0.97, 5000, 0.78, False), (0.95, 1, 5000, 1, False), (0.6, 0.9, 20, 0.9, False)],
)
def test_only_a_large_and_clear_gap_below_real_images_counts(own, other, count, real, is_behind):
    first, second = (Accuracy(hits=round(s * count), count=count, class_count=10, real=real) for s in (own, other))
    assert first.is_far_behind(second) == is_behind
