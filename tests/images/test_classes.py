import csv
from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import cohen_kappa_score, confusion_matrix

import reportgen
from reportgen import metrics
from reportgen.core.decisions import decide_all
from reportgen.core.intervals import interval_of
from reportgen.metrics.confusion import Confusion
from reportgen.metrics.probe import Probe
from tests.support import HOSTILE, pictures, snapshot, values, write_folder

pytestmark = pytest.mark.filterwarnings("ignore::reportgen.ReportgenWarning")
KEYS = ["class_accuracy", "worst_class_accuracy", "train_on_samples", "class_fid"]


def blobs(classes, seed, noise=0.2, width=24):
    """Features around a fixed centre for each class."""
    centres = np.random.default_rng(99).normal(size=(1000, width))
    return (centres[classes] + np.random.default_rng(seed).normal(0, noise, (len(classes), width))).astype(np.float32)


def cycle(count, classes=10):
    return np.arange(count) % classes


def save(name, classes, seed, labels=None, **options):
    np.savez(name, features=blobs(classes, seed, **options), labels=classes if labels is None else labels)
    return f"{name}.npz"


def tinted(classes, seed):
    """Pictures whose class is their strongest colour."""
    return pictures(len(classes), seed) // 4 + (150 * np.eye(3, dtype=np.uint8))[classes][:, None, None]


def measure(*candidates, reference=None, **keys):
    reference = reference or save("real", cycle(600), 0)
    return reportgen.images(reference, list(candidates), **{"metrics": KEYS, "out": None} | keys)


def held(results):
    return [(hold.candidate, hold.check) for hold in results.sections[0].holds]


def table(name):
    with Path(f"report/tables/images/{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_probe_is_as_good_as_discriminant_analysis_and_its_probabilities_are_calibrated():
    classes = np.random.default_rng(0).choice(10, 6000, p=np.arange(1, 11) / 55)
    features = blobs(classes, 1, noise=1.8)
    probe = Probe.fit(features[:2000], classes[:2000]).calibrated(features[2000:3000], classes[2000:3000])
    peer = LinearDiscriminantAnalysis(priors=[0.1] * 10).fit(features[:2000], classes[:2000])
    seen = probe.judge(features[3000:], classes[3000:])[0]
    accuracy = np.mean(seen == classes[3000:])
    assert accuracy == pytest.approx(peer.score(features[3000:], classes[3000:]), abs=0.02)
    assert probe.judge(features[3000:], seen)[1].mean() == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_the_probe_finds_classes_in_a_row_in_any_unit(unit):
    classes = cycle(500, 5)
    features = ((classes[:, None] + 100 + np.random.default_rng(0).normal(0, 0.05, (500, 2))) * unit).astype("f")
    assert (Probe.fit(features, classes).judge(features, classes)[0] == classes).all()


def test_confusion_and_chance_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    asked = rng.choice(4, 500, p=[0.7, 0.1, 0.1, 0.1])
    seen = np.where(rng.random(500) < 0.5, asked, rng.integers(4, size=500))
    found = Confusion(asked, seen, 4)
    assert (np.stack([found.row(own) for own in range(4)]) == confusion_matrix(asked, seen)).all()
    assert (found.accuracy - found.chance()) / (1 - found.chance()) == pytest.approx(cohen_kappa_score(asked, seen))


def simulated(rng, accuracies, per_class):
    count = len(accuracies)
    asked = np.repeat(np.arange(count), per_class)
    wrong = (asked + rng.integers(1, count, len(asked))) % count
    return Confusion(asked, np.where(rng.random(len(asked)) < accuracies[asked], asked, wrong), count)


@pytest.mark.parametrize("accuracies", [np.full(100, 0.8), np.linspace(0.5, 0.95, 10), np.r_[0.3, np.full(49, 0.9)]])
def test_the_interval_of_the_worst_class_covers_its_true_accuracy(accuracies):
    rng = np.random.default_rng(0)
    intervals = np.array([simulated(rng, accuracies, 50).worst_interval() for _ in range(200)])
    assert np.mean((intervals[:, 0] <= accuracies.min()) & (accuracies.min() <= intervals[:, 1])) >= 0.93


def test_the_worst_class_by_luck_is_the_median_of_simulated_ones():
    rng = np.random.default_rng(0)
    draws = [simulated(rng, np.full(200, 0.8), 50) for _ in range(51)]
    assert draws[0].worst_by_luck() == pytest.approx(np.median([own.accuracies.min() for own in draws]), abs=0.021)


@pytest.mark.parametrize(
    ("classes", "real", "real_size", "model", "size", "least", "most"),
    [
        (10, 0.9, 20, 0.1, 20, 0.97, 1),
        (10, 0.33, 67, 0.1, 100, 0.97, 1),
        (2, 0.95, 50, 0.5, 100, 0.9, 1),
        (1000, 0.75, 2, 0.001, 2, 0.97, 1),
        (10, 0.9, 20, 0.25, 20, 0, 0.02),  # Poor, and well above chance.
        (1000, 0.75, 2, 0.02, 2, 0, 0),
        (10, 0.14, 20, 0.14, 20, 0, 0.01),  # A weak probe.
        (10, 0.3, 3, 0.3, 3, 0, 0.01),  # Few images.
        (2, 0.5, 100, 0.5, 5000, 0, 0.01),  # Classes that the encoder cannot tell apart.
    ],
)
def test_how_often_a_model_is_found_to_be_at_chance(classes, real, real_size, model, size, least, most):
    rng = np.random.default_rng(0)
    found = [
        simulated(rng, np.full(classes, model), size).is_at_chance(simulated(rng, np.full(classes, real), real_size))
        for _ in range(200)
    ]
    assert least <= np.mean(found) <= most


def test_the_metrics_have_their_closed_forms_and_a_gate_can_catch_one_class():
    asked = cycle(400)
    shown = np.where(asked == 3, 5, asked)
    results = measure(save("made", shown, 1, asked), gates=["worst_class_accuracy >= 0.5 @ 95%"], out="report")
    real, made = blobs(cycle(600), 0), blobs(shown, 1)
    class_fid = np.mean([metrics.fid(real[cycle(600) == own], made[asked == own]) for own in range(10)])
    found = [results.value("made", key) for key in ("class_accuracy", "worst_class_accuracy", "class_fid")]
    assert found == [0.9, 0, pytest.approx(class_fid)]
    assert [verdict.status for verdict in results.verdicts] == ["fail"]
    assert interval_of(next(results.select(metric="train_on_samples"))) is None
    assert results.sections[0].details["conditioning"]["real"]["scores"]["class_accuracy"] == 1
    samples = table("samples-1")
    assert [row["predicted class"] for row in samples] == [str(own) for own in shown]
    assert [float(row["probability of its label"]) > 0.5 for row in samples] == list(asked != 3)
    assert ["made", "3", "5", "40", "1.0"] in [list(row.values()) for row in table("confusion")]
    assert "| 3 | 5 | 0" in Path("report/docs/images.md").read_text()


@pytest.mark.parametrize("chosen", [None, "fid"])
def test_a_model_that_ignores_its_labels_is_held_and_the_other_recommended(chosen):
    # The deaf one has the better FID.
    deaf = save("deaf", cycle(300), 1, np.random.default_rng(0).permutation(cycle(300)))
    results = measure(deaf, save("right", cycle(300), 2, noise=0.3), metrics=chosen, gates="fid <= 99")
    assert results.value("deaf", "fid") < results.value("right", "fid")
    assert held(results) == [("deaf", "ignores_labels")]
    assert decide_all(results)[0].choice == "right"
    assert ({found.metric for found in results.measurements} >= {*KEYS}) == (chosen is None)
    assert measure(deaf, metrics=chosen).exit_status == 1
    assert chosen or results.value("deaf", "train_on_samples") < 0.4 < 1 == results.value("right", "train_on_samples")


@pytest.mark.parametrize(
    ("labels", "reason", "caution"),
    [
        (np.full(200, -1), "the samples have no labels", False),
        (np.char.add("seed", cycle(200, 3).astype(str)), "are not the reference's classes", False),
        (np.array(list("abcdefghij"))[cycle(200)], "are not the reference's classes", True),
    ],
)
def test_labels_that_are_no_classes_give_no_metric_unless_it_is_named(labels, reason, caution):
    made = save("made", cycle(200), 1, labels)
    results = measure(made, metrics=None)
    assert not {found.metric for found in results.measurements} & {*KEYS} and not held(results)
    assert any("class_names" in text for text in results.sections[0].cautions) == caution
    assert reason in next(measure(made, metrics=None, gates="class_fid <= 1").select(metric="class_fid")).reason


def test_class_names_match_numbers_with_names():
    names = list("jihgfedcba")
    measure(made := save("made", cycle(200), 1))  # Leaves the probe of the numbered classes in the cache.
    assert measure(made, class_names=names).value("made", "class_accuracy") == 1
    named = save("named", cycle(200), 1, np.array(names)[cycle(200)])
    assert measure(named, class_names=names).value("named", "class_accuracy") == 1


def test_one_class_imbalance_and_classes_that_one_side_lacks():
    lopsided = np.r_[np.zeros(300, int), cycle(10)]
    results = measure(
        save("one", np.full(100, 4), 1),
        save("dummy", cycle(100), 2, np.zeros(100, int)),
        save("lopsided", lopsided, 3),
        save("half", cycle(200, 5), 4),
        save("more", cycle(240, 12), 5),
    )
    assert not held(results)
    assert [results.value(name, "class_accuracy") for name in ("one", "dummy", "lopsided", "half", "more")] == [
        *(1, 0.1, 1, 1, 1)
    ]
    assert (results.value("one", "train_on_samples"), results.value("half", "train_on_samples")) == (None, 0.5)
    assert next(results.select("more", "class_accuracy")).n == 200
    assert any("labelled 10 or 11 are left out" in text for text in results.sections[0].cautions)
    assert not list(measure("dummy.npz", metrics=None).select(metric="class_accuracy"))


def test_an_unreadable_sample_is_a_miss():
    features = blobs(cycle(100), 1)
    features[0] = np.nan
    np.savez("made", features=features, labels=cycle(100))
    assert measure("made.npz").value("made", "class_accuracy") == 0.99


def test_numbered_folders_may_be_seeds():
    np.savez("real", pictures(240, 0) // 4 + 15 * cycle(240, 8).astype(np.uint8)[:, None, None, None], cycle(240, 8))
    made = pictures(240, 1) // 4 + 15 * cycle(240, 8).astype(np.uint8)[:, None, None, None]
    for seed in range(3):
        write_folder(f"seeds/{seed}", made[80 * seed : 80 * seed + 80])
    np.savez("stated", made, np.arange(240) // 80)
    results = measure("seeds", "stated.npz", reference="real.npz", encoders="pixels")
    assert held(results) == [("stated", "ignores_labels")]
    assert any("seeds, shards or prompts" in text for text in results.sections[0].cautions)


def test_order_container_and_other_metrics_change_nothing():
    rng = np.random.default_rng(0)
    real, made = pictures(90, 0), pictures(60, 1)
    real[:12], made[:8] = real[12], made[8]  # One picture under several labels.
    real_labels, labels = cycle(90, 3), cycle(60, 3)
    np.savez("real", real, real_labels)
    np.savez("made", made, labels)
    expected = values(measure("made.npz", reference="real.npz", encoders="pixels"))
    np.savez("shuffled", real[order := rng.permutation(90)], real_labels[order])
    for label in range(3):
        write_folder(f"folder/{label}", made[labels == label][::-1])
    found = values(measure("folder", reference="shuffled.npz", encoders="pixels", metrics=None))
    assert {key: found[key] for key in expected} == pytest.approx(expected)


def test_the_evaluator_fits_the_real_probe_once_and_a_later_run_not_at_all(monkeypatch, empty_cache):
    fits, fit = [], Probe.fit
    monkeypatch.setattr(Probe, "fit", lambda features, targets: (fits.append(1), fit(features, targets))[1])
    classes = cycle(90, 3)
    np.savez("real", tinted(classes, 0), classes)
    for _ in range(2):
        evaluator = reportgen.Evaluator("real.npz", encoders="pixels", metrics="class_accuracy")
        for step, shift in enumerate((1, 0)):
            evaluator.update(tinted((classes + shift) % 3, step + 1), labels=classes)
            assert evaluator.compute(step=step) == {"class_accuracy": step}
    assert held(evaluator.report(site=False)) == [("step=0", "ignores_labels")]
    assert len(fits) == 1 and Path("report/data/images/class-1-1.png").exists()


def test_the_worst_classes_show_no_reference_picture_and_their_names_stay_text(cli):
    classes = cycle(90, 3)
    np.savez("real", tinted(classes, 0), classes)
    np.savez("leak", tinted(classes, 0), (classes + 1) % 3)
    np.savez("wrong", tinted(classes, 1), (classes + 1) % 3)
    names = [HOSTILE, "green", "blue"]
    measure("leak.npz", "wrong.npz", reference="real.npz", encoders="pixels", class_names=names, out="report")
    assert sorted(path.name for path in Path("report/data/images").glob("class-*")) == [
        f"class-2-{place}.png" for place in (1, 2, 3)
    ]
    assert cli("card", "report", "--candidate", "wrong").exit_code == 0
    files = snapshot("report")
    assert not [name for name in files if name.endswith((".md", ".html", ".svg")) and b"<script>window" in files[name]]
    card = files["card/README.md"].decode()
    (result,) = yaml.safe_load(card.split("---")[1])["model-index"][0]["results"]
    assert result["task"]["type"] == "conditional-image-generation"
    assert {metric["type"] for metric in result["metrics"]} >= {*KEYS}
    assert "of held-out real images" in card and "confusion-1" not in card


def test_a_thousand_classes_and_many_candidates_keep_the_page_short():
    reference = save("real", cycle(6000, 1000), 0)
    asked = cycle(2000, 1000)
    candidates = [save(f"m{n}", np.where(asked == 7, 8, asked), n + 1, asked, noise=0.2 + n / 100) for n in range(5)]
    candidates += [save(f"deaf{n}", asked, 10 + n, np.roll(asked, 1)) for n in range(3)]
    results = measure(*candidates, reference=reference, metrics=["fid", "class_accuracy"], out="report")
    assert results.value("m0", "class_accuracy") == 0.999
    assert [name for name, _ in held(results)] == ["deaf0", "deaf1", "deaf2"]
    page = Path("report/docs/images.md").read_text()
    assert (page.count("The confusion matrix of m"), page.count("The confusion matrix of deaf")) == (2 * 3, 2 * 2)
    assert "the 8 worst of 1,000 classes" in page.replace("&#44;", ",")


@pytest.mark.parametrize("form", ["{:02}", "{:05}", "class_{}", "Class {:03}"])
def test_numbers_match_however_they_are_padded(form):
    made = save("made", cycle(200), 1, np.array([form.format(own) for own in cycle(200)]))
    assert [measure(made).value("made", key) for key in ("class_accuracy", "train_on_samples")] == [1, 1]


def test_names_match_in_any_case_unless_the_reference_tells_them_apart():
    reference = save("real", cycle(90, 3), 0, np.array(["sea_lion", "A", "a"])[cycle(90, 3)])
    made = save("made", cycle(60, 3), 1, np.array(["Sea Lion", "A", "a"])[cycle(60, 3)])
    (found,) = measure(made, reference=reference).select(metric="class_accuracy")
    assert (found.value, found.n) == (1, 60)


def test_one_hot_labels_are_read_and_several_attributes_are_not():
    hot = np.eye(10)[cycle(200)]
    hot[:20] = 0
    np.savez("unnamed", blobs(cycle(200), 1), hot)
    results = measure("unnamed.npz", save("attributes", cycle(200), 2, hot + np.eye(10)[(cycle(200) + 1) % 10]))
    assert [(found.value, found.n) for found in results.select(metric="class_accuracy")] == [(1, 180), (None, 200)]


def test_classes_that_are_numbered_like_shards():
    for number, count in enumerate((9, 30, 12)):
        write_folder(f"real/{number:05}", tinted(np.full(count, number), number))
        write_folder(f"made/{number:05}", tinted(np.full(10, number), 10 + number))
    for number in range(2):
        write_folder(f"shards/{number:05}", tinted(cycle(15, 3), 20 + number))
    results = measure("made", "shards", reference="real", encoders="pixels")
    assert [results.value(name, "class_accuracy") for name in ("made", "shards")] == [1, None]


def test_a_hold_tells_shifted_labels_from_ignored_ones():
    asked = cycle(300)
    results = measure(
        save("shifted", asked, 1, asked + 1),
        save("deaf", asked, 2, np.random.default_rng(0).permutation(asked)),
        save("stuck", asked * 0, 3, asked),
    )
    reasons = {hold.candidate: "numbered otherwise" in hold.reason for hold in results.sections[0].holds}
    assert reasons == {"shifted": True, "deaf": False, "stuck": False}


def test_a_gate_on_the_worst_class_does_not_pass_without_every_class():
    results = measure(save("nine", cycle(450, 9), 1), gates=["worst_class_accuracy >= 0.6", "class_accuracy >= 0.6"])
    assert [verdict.status for verdict in results.verdicts] == ["review", "pass"]
    assert "1 of the reference's 10 classes (9)" in results.verdicts[0].reason


@pytest.mark.parametrize(("wrong", "is_worst"), [(9, True), (1, False)])
def test_a_small_class_is_the_worst_only_beyond_luck(wrong, is_worst):
    asked = np.append(cycle(900, 9), [9] * wrong)
    seen = np.where((asked == 9) | (np.arange(len(asked)) % 20 == 0), (asked + 1) % 10, asked)
    assert (Confusion(asked, seen, 10).worst_first[0] == 9) == is_worst
