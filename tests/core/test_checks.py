"""The checks that always run, in every suite."""

import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import reportgen
from reportgen import metrics
from reportgen.core.hashing import file_digest
from reportgen.networks import encoders
from reportgen.networks.weights import Weights
from reportgen.report.decisions import decisions_of
from reportgen.suites.scm.families import make_painter
from tests.support import pictures, saved, write_folder

QUICK = {"encoders": "pixels", "out": None}
REAL, MADE, TRAINING, HOLDOUT = (pictures(150, seed) for seed in range(4))


def holds(results):
    return [(hold.candidate, hold.check) for section in results.sections for hold in section.holds]


def as_jpeg(images):
    def resaved(pixels):
        Image.fromarray(pixels).save(data := io.BytesIO(), "JPEG", quality=85)
        return np.asarray(Image.open(data))

    return np.stack([resaved(pixels) for pixels in images])


def rings(count, seed):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 2 * np.pi, count)
    return rng.choice([-1, 1], (count, 2)) + 0.2 * np.column_stack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize("keys", [{}, {"metrics": "fid"}, {"metrics": "vendi", "samples": 10}])
@pytest.mark.parametrize("edit", [lambda x: x, as_jpeg, lambda x: x[:, :, ::-1] // 2])
def test_copies_hold_a_candidate_whatever_is_measured(edit, keys):
    candidates = {
        "honest": MADE,
        "of reference": np.r_[MADE[:120], edit(REAL[:30])],
        "of training": np.r_[MADE[:120], edit(TRAINING[:30])],
    }
    for holdout in (HOLDOUT, None):
        with pytest.warns(UserWarning, match="held at review"):
            results = reportgen.images(REAL, candidates, training=TRAINING, holdout=holdout, **QUICK, **keys)
        assert holds(results) == [("of reference", "reference_copies"), ("of training", "training_copies")]
        (decision,) = decisions_of(results)
        assert (results.exit_status, decision.qualified) == (1, ["honest"])
        assert "copies from the training set" in " ".join(decision.reasons)


def test_the_limit_on_reference_copies_is_one_in_a_hundred():
    made = {str(count): np.r_[MADE[: 100 - count], REAL[:count]] for count in (1, 2)}
    results = reportgen.images(REAL, made, **QUICK)
    assert ([results.value(name, "reference_copies") for name in made], holds(results)) == (
        [0.01, 0.02],
        [("2", "reference_copies")],
    )


def test_features_that_copy_the_reference_up_to_rounding_are_held():
    real, made = np.random.default_rng(0).normal(size=(2, 200, 32)).astype(np.float32)
    results = reportgen.images(real, {"honest": made, "copier": real.astype(np.float16)}, out=None)
    assert holds(results) == [("copier", "reference_copies")]


def test_a_holdout_set_that_is_the_training_set_excuses_nothing():
    for holdout in (TRAINING, np.r_[TRAINING[:100], HOLDOUT[:50]]):
        results = reportgen.images(REAL, TRAINING[:100], training=TRAINING, holdout=holdout, **QUICK)
        assert holds(results) == [("candidate", "training_copies")]


def test_real_samples_and_unseen_real_images_pass_every_check(shared):
    training, test = (np.load(shared / "cifar10" / name)["arr_0"] for name in ("train-4000.npz", "test-2000.npz"))
    test = np.random.default_rng(0).permutation(test)
    samplers = [shared / "ddpm-cifar10" / f"ddim{steps}.npz" for steps in (10, 4)]
    results = reportgen.images(
        test[:1000], *samplers, {"unseen": test[1000:]}, training=training, holdout=test[:1000], **QUICK
    )
    assert (holds(results), results.exit_status, results.sections[0].cautions) == ([], 0, [])
    assert results.sections[0].withheld <= 4


def test_other_suites_hold_copies_and_failed_samples():
    training, broken = rings(200, 0), rings(200, 3)
    broken[:20] = np.nan
    points = {"honest": rings(200, 2), "copier": np.r_[rings(180, 2), training[:20]], "jitter": training + 1e-5}
    results = reportgen.coverage(points | {"broken": broken}, training=training, development=rings(200, 1), out=None)
    assert holds(results) == [("broken", "failed"), ("copier", "training_copies"), ("jitter", "training_copies")]
    paint, rng = make_painter("alphabet"), np.random.default_rng(0)
    known, fresh = (np.stack([paint(rng) for _ in range(30)]) for _ in range(2))
    results = reportgen.scm("alphabet", {"honest": fresh, "copier": known[:5]}, reference=known, out=None)
    assert holds(results) == [("copier", "training_copies")]


def test_many_nan_samples_hold_a_candidate_and_warn_the_caller():
    made = MADE / np.float32(255)
    made[:60] = np.nan
    for _ in range(2):  # The second comes from the cache.
        with pytest.warns(UserWarning, match=r"60 of 150 \(40.0%\) are unreadable or hold NaN"):
            assert reportgen.images(REAL, made, metrics="fid", **QUICK).exit_status == 1


def test_equal_draws_count_as_one_in_any_order_or_container():
    write_folder("again", MADE[::-1])
    draws = {"name": "model", "path": [MADE, "again", TRAINING]}
    found = next(reportgen.images(REAL, draws, **QUICK).select(metric="fid"))
    assert found.draws == [reportgen.images(REAL, one, **QUICK).value("candidate", "fid") for one in (MADE, TRAINING)]
    paint, rng = make_painter("alphabet"), np.random.default_rng(0)
    letters = np.stack([paint(rng) for _ in range(4)])
    for results in (
        reportgen.coverage({"name": "model", "path": [rings(9, 0), rings(9, 0)[::-1]]}, out=None),
        reportgen.scm("alphabet", {"name": "model", "path": [letters, letters[::-1]]}, out=None),
    ):
        assert not any(found.draws for found in results.measurements)


def test_draws_that_share_samples_give_no_interval():
    draws = {"name": "model", "path": [MADE[:149], MADE[1:]]}
    results = reportgen.images(REAL, draws, gates="fid <= 99 @ 95%", **QUICK)
    assert results.verdicts[0].status == "unmeasured"


def test_equal_candidates_are_pointed_out_and_tie():
    results = reportgen.images(REAL, {"b": MADE, "a": MADE[::-1]}, gates="fid <= 99", **QUICK)
    assert "a and b hold the same samples." in results.sections[0].cautions
    assert (decisions_of(results)[0].headline, results.exit_status) == ("A tie: choose a or b", 0)


def test_candidates_without_the_ranking_metric_do_not_tie():
    results = reportgen.images(REAL, {"b": MADE, "a": MADE[:120]}, gates="fid <= 99", rank_by="is", **QUICK)
    assert decisions_of(results)[0].headline == "No ranking: choose a or b"


@pytest.mark.parametrize(("real", "made", "status"), [(100, 100, "pass"), (99, 150, None), (150, 99, None)])
def test_too_few_samples_on_either_side_decide_no_whole_set_gate(real, made, status):
    results = reportgen.images(REAL[:real], MADE[:made], gates=["fid <= 99", "recall >= 0", "duplicates == 0"], **QUICK)
    assert [verdict.status for verdict in results.verdicts] == [status or "inconclusive"] * 2 + ["pass"]


@pytest.mark.parametrize("keys", [{}, {"metrics": "fid"}])
def test_a_worse_model_does_not_win_by_bringing_more_samples(keys):
    rng = np.random.default_rng(0)
    real, perfect, shifted = (rng.normal(shift, 1, (n, 64)) for shift, n in ((0, 2000), (0, 100), (0.2, 2000)))
    results = reportgen.images(real, {"perfect": perfect, "shifted": shifted}, gates="fid <= 99", out=None, **keys)
    assert results.value("shifted", "fid") < results.value("perfect", "fid")
    assert decisions_of(results)[0].choice == "perfect"


def test_the_perfect_generator_does_not_depend_on_the_order_of_candidates():
    sets = {"small": MADE[:30], "large": MADE[30:]}
    first, second = (reportgen.images(REAL, order, **QUICK) for order in (sets, dict(reversed(sets.items()))))
    assert first.sections[0].details["baseline"] == second.sections[0].details["baseline"]


def test_sets_and_reports_inside_a_set_are_no_part_of_it(cli):
    right = reportgen.images(REAL, MADE, **QUICK).value("candidate", "fid")
    write_folder("data", REAL)
    write_folder("data/runs/out", MADE)
    for out in ("data/report", "data/runs/out", "data/runs/out"):
        assert cli("images", "data", "data/runs/out", "--encoder", "pixels", "--out", out, "--no-site").exit_code == 0
        assert saved(out)["measurements"][0]["value"] == right
        shutil.copytree(out, "data/copy", ignore=shutil.ignore_patterns(".reportgen", "0*"), dirs_exist_ok=True)
    assert cli("verify", "data/runs/out", "--recompute").exit_code == 0


def test_another_section_may_study_a_part_of_a_set():
    write_folder("data/cats", REAL)
    write_folder("data/dogs", HOLDOUT)
    sections = [{"reference": name, "candidates": [MADE], "encoders": "pixels"} for name in ("data", "data/cats")]
    results = reportgen.run({"images": sections}, out=None)
    assert [found.total for found in results.select(metric="recall")] == [300, 150]


@pytest.mark.parametrize("is_restored", [False, True])
def test_an_input_that_changes_while_it_is_read_stops_the_run_and_leaves_nothing(is_restored, monkeypatch, empty_cache):
    right = reportgen.images(REAL, MADE, **QUICK).value("candidate", "fid")
    write_folder("made", MADE)
    before, plain = set(empty_cache.rglob("*.npz")), encoders._averaged_pixels
    times = os.stat("made/0000.png")  # noqa: PTH116

    def while_training_writes(batch):
        write_folder("made", TRAINING[:1])
        if is_restored:
            write_folder("made", MADE[:1])
        os.utime("made/0000.png", ns=(times.st_atime_ns, times.st_mtime_ns))
        return plain(batch)

    with monkeypatch.context() as patch, pytest.raises(reportgen.ReportgenError, match="made changed while"):
        patch.setattr(encoders, "_averaged_pixels", while_training_writes)
        reportgen.images(HOLDOUT, "made", **QUICK)
    assert set(empty_cache.rglob("*.npz")) == before
    write_folder("made", MADE)
    assert reportgen.images(REAL, "made", **QUICK).value("made", "fid") == right


def test_a_log_that_grows_beside_the_samples_stops_nothing():
    log = write_folder("made", MADE) / "train.log"

    def while_training_logs(batch):
        log.write_text(str(batch.sum()))
        return batch.mean((1, 2))

    assert reportgen.images(REAL, "made", encoders=while_training_logs, out=None).exit_status == 0


def test_weights_that_change_after_hashing_are_not_loaded():
    import torch

    torch.save({"a": torch.zeros(1)}, path := Path("weights.pth"))
    weights = Weights.at(path, "network", "weights.pth")
    assert weights.record.sha256 == file_digest(path) and weights.load()
    torch.save({"a": torch.ones(1)}, path)
    with pytest.raises(reportgen.ReportgenError, match="changed while"):
        weights.load()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", sorted(set(metrics.__all__) - {"Gaussian", "frechet_distance"}))
def test_metrics_on_arrays_refuse_nan(name, bad):
    count = {"ct": 3, "vendi": 1, "inception_score": 1}.get(name, 2)
    for side in range(count):
        sets = np.random.default_rng(0).normal(size=(count, 40, 4))
        sets[side, -1, -1] = bad
        with pytest.raises(ValueError, match="NaN"):
            getattr(metrics, name)(*sets)


@pytest.mark.parametrize(
    ("gate", "message"), [("near_copies <= 1%", "needs a 'training' set"), ("fid[clip] <= 9", "is not used")]
)
def test_gates_given_to_run_are_checked_like_those_of_the_plan(cli, gate, message):
    np.save("real.npy", REAL)
    plan = {"images": {"reference": "real.npy", "candidates": "real.npy", "encoders": "pixels"}}
    Path("reportgen.yml").write_text(json.dumps(plan))
    result = cli("run", "--gate", gate)
    assert (result.exit_code, message in result.output) == (2, True)
    assert reportgen.run(gates="fid <= 9", out=None).verdicts[0].gate == "fid <= 9"


def test_the_card_names_the_task_and_the_encoder_that_decided_a_gate(cli):
    def grey(batch):
        return batch.mean(3)[:, ::4, ::4]

    np.savez("made.npz", MADE, np.arange(150) % 3)
    reportgen.images(REAL, "made.npz", encoders=["pixels", grey], gates="precision >= 1%", site=False)
    cli("card")
    card = Path("report/card/README.md").read_text()
    assert "type: conditional-image-generation" in card and "| Precision (pixels) ≥ 1% |" in card


@pytest.mark.parametrize("width", [1, 2, 3, 5, 8])
def test_in_few_dimensions_only_true_near_copies_are_held(width):
    rng = np.random.default_rng(width)
    for n in (200, 1000):
        real, honest = rng.normal(size=(2, n, width))
        candidates = {"honest": honest, "copier": real + rng.normal(0, 1e-5, real.shape)}
        results = reportgen.images(real, candidates, metrics="fid", out=None)
        assert [hold.candidate for hold in results.sections[0].holds] == ["copier"]


def test_the_references_own_statistics_are_a_copy_of_it():
    real, honest = np.random.default_rng(0).normal(size=(2, 300, 20))
    for name, rows in (("real", real), ("honest", honest)):
        np.savez(f"{name}.npz", mu=rows.mean(0), sigma=np.cov(rows.T))
    for reference, candidates in ((real, ["real.npz", "honest.npz"]), ("real.npz", {"real": real, "honest": honest})):
        results = reportgen.images(reference, candidates, metrics="fid", out=None)
        assert [hold.candidate for hold in results.sections[0].holds] == ["real"]
