import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import reportgen
from benchmarks.memorization import planted
from reportgen import metrics
from reportgen.inputs import features as feature_files
from reportgen.networks import devices, encoders
from reportgen.networks.onnx_sessions import export
from reportgen.networks.weights import WeightsUnavailableError
from reportgen.suites.images import context, real_sets
from tests.support import pictures, saved, values, write_folder

QUICK = {"encoders": "pixels", "out": None}
RNG = np.random.default_rng(0)
REAL, MADE = RNG.normal(size=(300, 12)).astype(np.float32), RNG.normal(0.3, 0.6, size=(200, 12)).astype(np.float32)


def page(name="images"):
    return Path(f"report/docs/{name}.md").read_text()


def test_ready_features_give_what_the_pure_functions_give(monkeypatch):
    np.save("real.npy", REAL)
    expected = {
        "fid": metrics.fid(REAL, MADE),
        "kid": metrics.kid(REAL, MADE).value,
        **metrics.precision_recall(REAL, MADE)._asdict(),
    }
    # The second time, the file is read in windows as if it were too large to hold.
    for seed, held in enumerate((1 << 30, 0)):
        monkeypatch.setattr(feature_files, "HELD_IN_MEMORY_BYTES", held)
        monkeypatch.setattr(feature_files, "_WINDOW_BYTES", 2000)
        results = reportgen.images("real.npy", torch.from_numpy(MADE), seed=seed, out=None)
        assert {key: results.value("candidate", key) for key in expected} == pytest.approx(expected)
    assert expected["precision"] > expected["recall"]


def test_a_large_reference_is_subsampled_for_pairs_only_and_the_report_says_so():
    results = reportgen.images(REAL, MADE, neighbour_samples=100, out=None)
    assert results.value("candidate", "fid") == pytest.approx(metrics.fid(REAL, MADE))
    assert next(results.select(metric="recall")).total == 100
    assert "a seeded subset of 100" in results.sections[0].cautions[0]


def test_a_corrupt_picture_is_counted_named_and_kept_in_the_denominator(cli):
    write_folder("real", pictures(40))
    write_folder("made", pictures(19, 1)).joinpath("broken.png").write_bytes(b"junk")
    result = cli("images", "real", "made", "--encoder", "pixels", "--gate", "fid <= 99", "--gate", "unreadable == 0")
    assert (result.exit_code, "broken.png in made: it is damaged" in result.output) == (1, True)
    found = {m["metric"]: m for m in saved()["measurements"]}
    assert (found["unreadable"]["value"], found["precision"]["total"], found["fid"]["n"]) == (0.05, 20, 19)
    assert [verdict["status"] for verdict in saved()["verdicts"]] == ["inconclusive", "fail"]
    assert "broken.png" in page()
    with pytest.warns(UserWarning, match="broken.png in made"):
        assert (
            reportgen.images("real", "made", gates="fid <= 99", least_samples=19, **QUICK).verdicts[0].status
            == "review"
        )


@pytest.mark.parametrize("readable", [0, 1, 3])
def test_too_few_samples_give_a_reason_and_never_a_number(readable):
    write_folder("made", pictures(3, 1)[:readable]).joinpath("broken.png").write_bytes(b"junk")
    results = reportgen.images(
        pictures(50), "made", training=pictures(30, 2), holdout=pictures(30, 3), encoders="pixels", metrics="all"
    )
    assert (results.value("made", "fid") is None) == (readable < 2)
    assert all((found.value is None) == bool(found.reason) for found in results.measurements)
    assert "is undefined for made" in page()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone"], "'gone' does not exist"),
        (["empty"], "the folder 'empty' is empty"),
        (["texts"], "texts holds no pictures"),
        (["real", "--gate", "recal >= 0.2"], "did you mean 'recall'?"),
        (["real", "--gate", "near_copies <= 0.1"], "needs a 'training' set"),
        (["real", "--gate", "fid[clip] <= 1"], "names an encoder that is not used"),
        (["real", "--metrics", "fid,kdi"], "did you mean 'kid'?"),
        (["real", "--device", "cuda:99"], "device cuda:99"),
        (["features.npy"], "real has 192 features and features.npy has 12"),
    ],
)
def test_bad_input_gets_one_clear_message(cli, arguments, message):
    write_folder("real", pictures(8))
    Path("empty").mkdir()
    Path("texts").mkdir()
    Path("texts/a.txt").touch()
    np.save("features.npy", REAL)
    result = cli("images", "real", *arguments, "--encoder", "pixels")
    assert (result.exit_code, message in result.output, Path("report").exists()) == (2, True, False), result.output


def test_devices(monkeypatch):
    monkeypatch.setattr(devices, "_may_have_gpu", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert devices.resolve_device("auto") == "cpu"
    with pytest.raises(reportgen.ReportgenError, match="no CUDA GPU"):
        devices.resolve_device("cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert [devices.resolve_device(name) for name in ("auto", "cuda:0", "cpu")] == ["cuda:1", "cuda:0", "cpu"]
    before = torch.backends.cudnn.conv.fp32_precision
    with devices.exact_float32("cpu"):
        assert torch.backends.cudnn.conv.fp32_precision == torch.backends.cuda.matmul.fp32_precision == "ieee"
    assert torch.backends.cudnn.conv.fp32_precision == before


def test_equal_names_are_told_apart():
    write_folder("a/samples", pictures(9, 1))
    write_folder("b/samples", pictures(9, 2, brightness=50))
    results = reportgen.images(pictures(9), "a/samples", "b/samples", "a/samples", **QUICK)
    fids = {found.candidate: found.value for found in results.select(metric="fid")}
    assert list(fids) == ["a/samples", "b/samples", "a/samples (2)"]
    assert fids["a/samples"] == fids["a/samples (2)"] != fids["b/samples"]


def test_features_are_cached_by_content(encoded_counts):
    write_folder("real", pictures(20))
    write_folder("made", np.repeat(pictures(5, 1), 2, axis=0))
    first = reportgen.images("real", "made", **QUICK)
    assert (sum(encoded_counts), first.value("made", "duplicates")) == (25, 0.5)
    shutil.copytree("made", "extended")
    Image.fromarray(pictures(1, 2)[0]).save("extended/new.bmp")
    reportgen.images("real", "extended", **QUICK)
    assert sum(encoded_counts) == 26
    assert reportgen.images("real", "made", gates="fid < 1", **QUICK).sections[0].reused
    Image.fromarray(pictures(1, 3)[0]).save("made/0000.png")
    assert reportgen.images("real", "made", **QUICK).value("made", "fid") != first.value("made", "fid")
    assert sum(encoded_counts) == 27


def test_a_training_loop_does_no_reference_work_twice_and_waits_for_no_other_rank(encoded_counts, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    passes, plain = [], context.within
    for module in (context, real_sets):
        monkeypatch.setattr(module, "within", lambda cloud, *rest: (passes.append(len(cloud)), plain(cloud, *rest))[1])
    for epoch in range(3):
        samples = torch.from_numpy(pictures(20, epoch + 1)).permute(0, 3, 1, 2) / 127.5 - 1
        reportgen.images(pictures(50), samples, metrics="fid,recall", **QUICK)
    assert (sum(encoded_counts), passes) == (50 + 3 * 20, [50, 20, 20, 20])
    assert not list(Path().iterdir())


class Tint(torch.nn.Module):
    def forward(self, batch):
        colours = batch.mean((2, 3))
        return colours, 200 * colours


def test_samples_saved_class_by_class_keep_their_inception_score():
    export(Tint(), (8, 8), ("features", "logits"), Path("tint.onnx"))
    by_class = pictures(300) // 4 + np.repeat(np.eye(3, dtype=np.uint8) * 200, 100, axis=0)[:, None, None]
    scores = [
        reportgen.images(None, order, encoders="tint.onnx", out=None).value("candidate", "is")
        for order in (by_class, by_class[::-1])
    ]
    assert scores[0] == scores[1] > 2.8


def test_mixed_sizes_jpeg_and_unequal_n_are_pointed_out():
    write_folder("small", pictures(20, 1, side=8), ".jpg")
    write_folder("mixed/a", pictures(5, 2, side=9))
    write_folder("mixed/b", pictures(5, 3, side=33))
    Image.new("RGBA", (9, 5)).save("mixed/clear.png")
    results = reportgen.images(pictures(30), "small", "mixed", encoders="pixels")
    assert [caution.split(" (")[0] for caution in results.sections[0].cautions] == [
        "Unequal numbers of samples", "Unequal resolutions", "JPEG against other formats"
    ]  # fmt: skip
    assert results.value("mixed", "fid") > 0
    assert "1 laid over white because of transparency" in page("protocol")


def test_statistics_files(cli):
    np.save("real.npy", pictures(300))
    np.save("made.npy", pictures(50, 1))
    cli("stats", "real.npy", "--out", "stats.npz", "--encoder", "pixels")
    whole = reportgen.images("real.npy", "made.npy", **QUICK)
    results = reportgen.images("stats.npz", "made.npy", encoders="pixels")
    assert results.value("made", "fid") == pytest.approx(whole.value("made", "fid"))
    assert next(results.select(metric="recall")).reason == "the reference holds only statistics"
    stated = dict(np.load("stats.npz"))
    np.savez("silent.npz", mu=stated["mu"], sigma=stated["sigma"])
    assert "does not say" in reportgen.images("silent.npz", "made.npy", **QUICK).sections[0].cautions[0]
    np.savez("other.npz", **stated | {"protocol": "clean"})
    with pytest.raises(reportgen.ReportgenError, match="made with protocol clean"):
        reportgen.images("other.npz", "made.npy", **QUICK)
    # As in an ADM reference: FID from the statistics, neighbours from the pictures.
    np.savez("both.npz", arr_0=pictures(30, 5), **stated)
    both = reportgen.images("both.npz", "made.npy", **QUICK)
    assert (both.value("made", "fid"), next(both.select(metric="recall")).total) == (results.value("made", "fid"), 30)
    assert (
        "was not written by reportgen" in cli("stats", "real.npy", "--out", "silent.npz", "--encoder", "pixels").output
    )


def test_a_substitute_encoder_decides_no_gate_and_a_named_one_is_never_replaced(cli, monkeypatch):
    def unavailable(*_):
        raise WeightsUnavailableError("cannot download")

    monkeypatch.setattr(encoders, "url_file", unavailable)
    monkeypatch.setattr(encoders, "SUBSTITUTE", "pixels")
    np.save("set.npy", pictures(9))
    result = cli("images", "set.npy", "set.npy", "--gate", "fid <= 1")
    assert (result.exit_code, saved()["verdicts"][0]["status"]) == (1, "unmeasured")
    assert all("do not compare with published ones" in text for text in (result.output, page("index"), page()))
    assert cli("images", "set.npy", "set.npy", "--encoder", "inception-2015").exit_code == 2


def test_several_encoders_and_their_disagreement():
    def red(batch):
        return batch[..., 0].mean((1, 2))

    def blue(batch):
        return torch.from_numpy(batch[..., 2].mean((1, 2)))

    tinted = {
        name: pictures(30, 1) // np.uint8(divisor) for name, divisor in (("no red", (4, 1, 1)), ("no blue", (1, 1, 4)))
    }
    results = reportgen.images(
        pictures(30), tinted, encoders=[red, blue], gates=["fid <= 300", "fid[blue] <= 300"], least_samples=30
    )
    assert [verdict.status for verdict in results.verdicts] == ["fail", "pass", "pass", "fail"]
    assert "rank the candidates differently by FID" in results.sections[0].cautions[0]


def test_two_halves_of_one_set_are_too_close_to_call():
    made = pictures(200, 1)
    results = reportgen.images(
        pictures(200),
        {"a": made[:100], "b": made[100:], "c": pictures(100, 2, brightness=30)},
        encoders="pixels",
        gates="fid < 99",
    )
    assert [pair.too_close for pair in results.sections[0].comparisons] == [True, False]
    assert "too close to call" in page("index")


def test_draws_give_fid_an_interval_that_gates_can_use():
    draws = {"name": "model", "path": [pictures(40, seed) for seed in range(1, 5)]}
    found = next(reportgen.images(pictures(60), draws, **QUICK).select(metric="fid"))
    assert (len(found.draws), found.value) == (4, pytest.approx(np.mean(found.draws)))
    results = reportgen.images(
        pictures(60), draws, gates=[f"fid <= {found.value * 1.001} @ 95%", "fid <= 99 @ 95%"], least_samples=40, **QUICK
    )
    assert [verdict.status for verdict in results.verdicts] == ["inconclusive", "pass"]


def test_the_page_explains_a_generator_that_drops_a_class():
    colours = np.array([[150, 0, 0], [0, 150, 0], [0, 0, 150], [150, 150, 0]], np.uint8)
    for label, colour in enumerate(colours):
        write_folder(f"real/class{label}", pictures(60, label) // 2 + colour)
        if label:
            write_folder(f"made/class{label}", pictures(40, 9 + label) // 2 + colour)
    details = reportgen.images("real", "made", encoders="pixels").sections[0].details
    assert details["classes"]["shown"][0] == {"name": "class0", "coverage": {"made": 0}}
    assert details["regions"][0]["mostly"] == "class0"
    curve = details["baseline"]["curve"]
    assert (curve["n"][-1], curve["fid"][-1] < curve["fid"][0]) == (120, True)
    fools = {name: control["fools"] for name, control in details["baseline"]["controls"].items()}
    assert {"fid", "precision", "recall"} <= set(fools["A copy of the reference"])
    assert "recall" not in fools["One image per class, repeated"]
    assert (
        "precision" in fools["Half of the classes dropped"],
        "coverage" in fools["Half of the classes dropped"],
    ) == (True, False)
    with Path("report/tables/images/classes.csv").open() as file:
        assert [bool(row["fid"]) for row in csv.DictReader(file)] == [False, True, True, True]


def test_planted_copies_of_real_photographs_are_flagged(shared):
    training, test = (np.load(shared / "cifar10" / name)["arr_0"] for name in ("train-4000.npz", "test-2000.npz"))
    test = np.random.default_rng(0).permutation(test)
    copies = planted(training, 40)
    results = reportgen.images(None, copies | {"unseen": test[1000:]}, training=training, holdout=test[:1000], **QUICK)
    assert np.mean([results.value(name, "near_copies") for name in copies]) >= 0.95
    assert results.value("unseen", "near_copies") <= 0.02
    assert [results.value(name, "exact_copies") for name in ("exact", "darkened", "unseen")] == [1, 0, 0]


def test_without_a_holdout_set_near_copies_are_not_concluded():
    results = reportgen.images(pictures(40), pictures(30, 1)[:10], training=pictures(30, 1), encoders="pixels")
    assert (results.value("candidate", "exact_copies"), results.value("candidate", "near_copies")) == (1, None)
    assert "the share of near copies is unknown" in page()


@pytest.mark.parametrize("show_sources", [False, True])
def test_source_pictures_appear_only_when_allowed(show_sources):
    training = pictures(60, 1)
    made = {"copies": training[:20] + np.uint8(1), "own": pictures(60, 3)}
    reportgen.images(
        pictures(60), made, training=training, holdout=pictures(300, 2), encoders="pixels", show_sources=show_sources
    )
    shown = {
        path.stem for path in Path("report").rglob("*.png") if "images" in path.parent.name and "site" not in path.parts
    }
    private = {"reference", "region-1", "pairs-1", "draw-1"}
    assert private <= shown if show_sources else shown == {"draw-2", "worst-2"}


def test_a_quick_estimate_encodes_only_its_subset_and_is_labelled(encoded_counts):
    results = reportgen.images(pictures(100), pictures(100, 1), samples=30, **QUICK)
    assert (sum(encoded_counts), "A quick estimate" in results.sections[0].cautions[0]) == (60, True)
    assert values(results) != values(reportgen.images(pictures(100), pictures(100, 1), samples=30, seed=1, **QUICK))


def test_a_quick_estimate_still_counts_every_copy_and_unreadable_file():
    training = pictures(30, 1)
    write_folder("made", [*pictures(57, 2), training[0], training[0]]).joinpath("broken.png").write_bytes(b"")
    for seed in range(3):
        results = reportgen.images(pictures(40), "made", training=training, encoders="pixels", samples=6, seed=seed)
        counted = [results.value("made", key) for key in ("exact_copies", "duplicates", "unreadable")]
        assert (counted, results.sections[0].problem_count) == ([2 / 60, 1 / 60, 1 / 60], 1)
