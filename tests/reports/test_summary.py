"""The brief's one sentence, the short names, and what it says is unmeasured."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.core.differences import standing
from reportgen.core.gates import Gate
from reportgen.core.names import short_names, shorten_in
from reportgen.core.results import CandidateRecord, Comparison, Hold, Measurement, Results, Section
from reportgen.core.verdicts import judge
from reportgen.metrics.manifolds import precision_recall
from reportgen.report.brief import failures
from reportgen.report.decisions import decisions_of
from reportgen.report.phrases import PHRASES
from reportgen.report.summary import Summary
from reportgen.report.unmeasured import gaps
from reportgen.suites import suite_named
from reportgen.suites.drawing import legend_below, new_figure, series_style

METRICS = {metric.key: metric.about for metric in suite_named("images").metrics}


def share(name, metric, value, n):
    place = {"suite": "images", "section": "s", "candidate": name, "metric": metric}
    return Measurement(**place, value=value, n=n, count=round(value * n), total=n, independent=False)


def results_of(rows, gate="recall >= 0.1", n=1000, interval=None, held=()):
    """Each row is FID, precision and recall. `interval` is that of the first two's difference in FID."""
    pair = dict(zip(("first", "second"), rows, strict=False))
    section = Section(
        name="s",
        suite="images",
        title="Images",
        candidates=[CandidateRecord(name=name) for name in rows],
        gates=[Gate.parse(gate)] if gate else [],
        rank_by="fid",
        metrics={key: METRICS[key] for key in ("fid", "precision", "recall")},
        holds=[Hold(candidate=name, check="unreadable", reason="its files are broken") for name in held],
        comparisons=[Comparison(**pair, metric="fid", difference=0, low=interval[0], high=interval[1])]
        if interval
        else [],
    )
    found = []
    for name, (fid, precision, recall) in rows.items():
        found.append(Measurement(suite="images", section="s", candidate=name, metric="fid", value=fid, n=n))
        found += [share(name, "precision", precision, n), share(name, "recall", recall, n)]
    results = Results(created="", plan={}, versions={}, seconds=0, sections=[section], measurements=found)
    results.verdicts = judge(results)
    return results


APART = {"a": (10, 0.7, 0.6), "b": (20, 0.95, 0.2)}
ALIKE = {"a": (10, 0.7, 0.6), "b": (11, 0.71, 0.58)}
GAIN = "covers 3 times as much of the real variety (60% against 20%)"
LOSS = "makes realistic pictures less often (70% against 95%)"
CLOSE = "a ranks first, but its overall lead over b is too close to call"
ALONE = "a covers 60% of the real variety and makes realistic pictures 70% of the time"


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (APART, {}, f"a ranks above b: it {GAIN}, but {LOSS}."),
        (APART, {"gate": None}, f"a ranks above b: it {GAIN}, but {LOSS}."),
        (APART, {"gate": "recall >= 0.5"}, f"Unlike b, a passes every gate; it {GAIN}, but {LOSS}."),
        (APART, {"interval": (-25, 5)}, f"{CLOSE}; it {GAIN}, but {LOSS}."),
        (APART, {"held": "b"}, f"{ALONE}; b is held for a closer look."),
        (APART, {"held": "ab"}, "a, the best ranked, is held for a closer look: its files are broken."),
        (
            APART,
            {"gate": "recall >= 0.9"},
            "a, the best ranked, covers 60% of the real variety, where the gate asks for at least 90%.",
        ),
        (
            APART,
            {"gate": "recall >= 0.9", "held": "a"},
            "a, the best ranked, covers 60% of the real variety, where the gate asks for at least 90%, "
            "and is held for a closer look: its files are broken.",
        ),
        (
            APART,
            {"n": 10},
            "a is ahead of b on FID (10 against 20), though nothing shows that this is more than chance.",
        ),
        (ALIKE, {"interval": (-3, 1)}, f"{CLOSE}, and may be chance."),
        (
            ALIKE,
            {"interval": (-1.5, -0.5)},
            "a ranks above b: it is closer to the real pictures overall (FID 10 against 11).",
        ),
        (dict.fromkeys("ab", APART["a"]), {}, "a and b rank equally: no difference is clearly more than chance."),
        ({"a": APART["a"]}, {}, f"{ALONE}."),
    ],
)
def test_the_sentence_claims_only_what_the_numbers_support(rows, options, expected):
    summary = Summary(decisions_of(results_of(rows, **options))[0])
    assert summary.sentence == summary.marked.striptags() == expected
    assert "<b>a</b>" in summary.marked


def test_every_phrase_belongs_to_a_metric_with_a_direction():
    for suite, key in PHRASES:
        assert {metric.key: metric.about for metric in suite_named(suite).metrics}[key].better, key


@pytest.mark.parametrize("dimension", [4, 64])
def test_two_draws_of_one_model_are_seldom_told_apart(dimension):
    random, n, claims = np.random.default_rng(0), 200, []
    section = results_of(APART).sections[0]
    for _ in range(100):
        real, *drawn = random.normal(size=(3, n, dimension)).astype("float32")
        found = [precision_recall(real, samples) for samples in drawn]
        for key in ("precision", "recall"):
            pair = (share(name, key, getattr(own, key), n) for name, own in zip("ab", found, strict=True))
            claims.append(standing(section, *pair) != "close")
    assert np.mean(claims) <= 0.025


def test_each_open_question_names_the_input_that_would_answer_it():
    results = results_of(APART)
    remedies = {gap.question: gap.remedy for gap in gaps(results, decisions_of(results))}
    assert list(remedies) == ["memorization", "utility", "provenance"]
    assert all(word in remedies["memorization"] for word in ("--training", "--holdout"))
    assert all(word in remedies["utility"] for word in ("labels", "--prompts", "--paired", "--votes"))
    results.sections[0].candidates[0].task = "text-to-image"
    assert "--metrics fid,clip_score" in gaps(results, decisions_of(results))[1].remedy


def test_long_names_keep_the_part_that_differs():
    names = [f"experiments/sdxl-finetune_lr-{rate}_ema_run-{run}_final" for rate in ("1e-4", "3e-4") for run in (1, 10)]
    short = short_names([*names, "real"])
    assert list(short.values()) == ["lr-1e-4…run-1", "lr-1e-4…run-10", "lr-3e-4…run-1", "lr-3e-4…run-10", "real"]
    assert shorten_in(f"{names[1]} beats {names[0]}, really.", short) == "lr-1e-4…run-10 beats lr-1e-4…run-1, really."


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "long" * 5, "-", "_", " ", "1", "\n"]), min_size=1).map("".join), unique=True
    )
)
def test_short_names_are_short_distinct_and_free_of_order(names):
    short = short_names(names)
    assert len(set(short.values())) == len(names)
    assert all(len(text) <= 40 for text in short.values())
    assert short == short_names(reversed(names))


def test_forty_series_have_distinct_marks_no_star_and_a_legend_that_fits():
    styles = [series_style(index) for index in range(40)]
    assert len({tuple(style.values()) for style in styles}) == 40
    assert "*" not in {style["marker"] for style in styles}
    figure, axes = new_figure()
    for index, style in enumerate(styles):
        axes.plot([index], label=f"{'W' * 26}{index}", **style)
    legend_below(figure, 3)
    figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert figure.bbox.contains(*box.min)
    assert figure.bbox.contains(*box.max)


@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        ("recall >= 1", "Recall: 60% (600 of 1,000), where the gate asks for 100%"),
        ("review: precision <= 0.5", "Precision: 70% (700 of 1,000), where the review gate asks for at most 50%"),
        ("fid >= 0.5", "FID: nearly 0, where the gate asks for at least 0.5"),
    ],
)
def test_a_failure_gives_the_value_and_then_what_was_asked(gate, expected):
    assert [cause for *_, cause in failures(results_of({"a": (3e-7, 0.7, 0.6)}, gate))] == [expected]


def test_a_tie_is_not_called_the_best_and_a_slight_difference_is_no_reason():
    tied = results_of({"a": (10, 0.7, 0.05), "b": (10, 0.7, 0.05)})
    assert Summary(decisions_of(tied)[0]).sentence.startswith("a covers 5% of the real variety, where")
    slight = results_of({"a": (10, 0.995, 0.6), "b": (20, 0.999, 0.2)}, n=1_000_000)
    assert Summary(decisions_of(slight)[0]).sentence == f"a ranks above b: it {GAIN}."


def test_many_leads_within_chance_take_one_line():
    results = results_of({"a": (10, 0.7, 0.6), "b": (11, 0.71, 0.5), "c": (12, 0.6, 0.61), "d": (13, 0.6, 0.5)})
    results.sections[0].metrics["coverage"] = METRICS["coverage"]
    more = [share(name, "coverage", 0.51 if name == "d" else 0.5, 1000) for name in "abcd"]
    results = Results.model_validate(results.model_dump() | {"measurements": [*results.measurements, *more]})
    assert [reason for reason in decisions_of(results)[0].reasons if "ahead" in reason] == [
        "3 others are ahead of a on Precision, Recall and Coverage, each by what may be chance."
    ]
